/* Each note states a fact of the sandbox, so it stays true where the guess at the cause is wrong.
 */
#include "sandbox/causes.h"

#include "base/alloc.h"
#include "base/text.h"

#include <inttypes.h>
#include <signal.h>

#define CANNOT_EXECUTE 126

static bool says(const struct tool_result *result, const char *const *complaints)
{
	TEXTS_EACH(complaint, complaints)
		if ((result->output && strcasestr(result->output, complaint)) ||
		    (result->error && strcasestr(result->error, complaint)))
			return true;
	return false;
}

static void note_files(const struct outcome *outcome, struct tool_result *result)
{
	const struct limits *limits = &outcome->limits;
	AUTO(free) char *tmp = text_from_size(limits->tmp), *home = text_from_size(limits->home);
	AUTO(free) char *file = text_from_size(limits->file);
	if (says(result, TEXTS("failed to map segment")) ||
	    (says(result, TEXTS("Permission denied", "EACCES")) &&
	     (result->exit == CANNOT_EXECUTE || says(result, TEXTS("/tmp/", "/dev/shm/", "./")))))
		strv_add(&result->notes,
			 "/tmp and /dev/shm are mounted noexec, so no program or library runs from "
			 "there; one in " WORK_PATH " or $HOME does, if it has the x bit");
	if (says(result, TEXTS("No space left", "ENOSPC")))
		strv_addf(&result->notes,
			  "/tmp holds %s (limits.tmp) and $HOME %s (limits.home); put large files "
			  "in " WORK_PATH,
			  tmp, home);
	if (result->exit == 128 + SIGXFSZ ||
	    says(result, TEXTS("File too large", "File size limit", "EFBIG")))
		strv_addf(&result->notes, "a file may have at most %s (limits.file)", file);
	if (says(result, TEXTS("Read-only file system", "EROFS")))
		strv_add(&result->notes, outcome->writable == WRITABLE_WORK
						 ? "only " WORK_PATH
						   ", /tmp and $HOME can be written"
						 : "this tool may not change files, so " WORK_PATH
						   " is read-only too");
}

void causes_note(const struct outcome *outcome, struct tool_result *result)
{
	note_files(outcome, result);
	if (says(result,
		 TEXTS("Cannot fork", "can't fork", "Resource temporarily unavailable", "EAGAIN",
		       "pthread_create", "start new thread", "new OS thread", "native thread")))
		strv_addf(&result->notes,
			  "at most %" PRIu64 " processes and threads run at once (limits.pids)",
			  outcome->limits.pids);
	if (says(result, TEXTS("Too many open files", "EMFILE")))
		strv_add(&result->notes, "the limit on open files, `ulimit -n`, cannot be raised");
	if (says(result,
		 TEXTS("name resolution", "not resolve", "failure resolving",
		       "Network is unreachable", "EAI_AGAIN", "ENETUNREACH", "bad address '",
		       "dial tcp", "urlopen error", "socket: Operation not permitted")))
		strv_add(&result->notes, "the sandbox has no network");
	if (says(result, TEXTS("Operation not permitted", "EPERM")))
		strv_add(&result->notes,
			 "the sandbox has no root, and refuses calls that its profile "
			 "lacks, such as sockets; `snug audit` names them");
}
