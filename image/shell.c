/* run_shell: one argv, and despite the name never a shell. */
#include "base/alloc.h"
#include "base/child.h"
#include "base/file.h"
#include "base/text.h"
#include "image/tools.h"
#include "image/words.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define TIMEOUT 30
#define KILL_ROUNDS 100
#define SPACES " \t\n\v\f\r"

/* As their subreaper we inherit every orphan, so this reaches all that the command started. */
static void kill_descendants(void)
{
	struct error ignored;
	for (int round = 0; round < KILL_ROUNDS && waitpid(-1, NULL, WNOHANG) >= 0; round++) {
		AUTO(buf_free) struct buf children = {};
		if (file_read("/proc/thread-self/children", MIB, &children, &ignored) < 0)
			return;
		AUTO(strv_free) struct strv pids = {};
		strv_split(&pids, buf_text(&children), " \n");
		STRV_EACH(pid, &pids)
			kill((pid_t)strtol(pid, NULL, 10), SIGKILL);
		STRV_EACH(pid, &pids)
			waitpid((pid_t)strtol(pid, NULL, 10), NULL, 0);
	}
}

static void trim(struct buf *text)
{
	while (text->length && text->data[text->length - 1] &&
	       strchr(SPACES, text->data[text->length - 1]))
		text->data[--text->length] = '\0';
	buf_consume(text, strspn(buf_text(text), SPACES));
}

/* The profile was made for these. Another might fail halfway, and in ways that mislead. */
static int check_program(const struct strv *programs, const char *name, struct error *err)
{
	STRV_EACH(listed, programs)
		if (text_equal(path_base(listed), path_base(name)))
			return 0;
	AUTO(free) char *list = strv_join(programs, ", ");
	return programs->count ? error_set(err, -EPERM, "%s is not among this tool's programs: %s",
					   name, list)
			       : 0;
}

int run_shell(const struct request *request, struct buf *output, struct error *err)
{
	AUTO(strv_free) struct strv argv = {};
	TRY(words_split(buf_text(&request->args[0]), &argv, err));
	if (!argv.count)
		return error_set(err, -EINVAL, "command is empty");
	TRY(check_program(&request->programs, argv.items[0], err));

	/* The command runs as the same user, and could otherwise write our memory through /proc. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return error_errno(err, "cannot keep the command out of the entrypoint: prctl");
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	AUTO(buf_free) struct buf errors = {};
	int r = child_capture(argv.items[0], &argv,
			      &(struct capture){ TIMEOUT, TOOL_OUTPUT_LIMIT, output, &errors },
			      err);
	kill_descendants();
	if (r == -ETIMEDOUT)
		return error_set(err, r, "the command timed out after %d seconds", TIMEOUT);
	if (r == -EFBIG)
		return error_set(err, r, "the command printed more than the limit of 48m");
	if (r < 0)
		return error_wrap(err, r, "%s", argv.items[0]);
	buf_add(output, errors.data, errors.length);
	trim(output);
	return 0;
}
