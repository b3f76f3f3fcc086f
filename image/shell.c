/* run_shell, which takes one argv and despite its name has no shell, and run_script, which has. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "image/command.h"
#include "image/tools.h"
#include "image/words.h"

#include <sys/param.h>

/* The kernel takes 128 KiB in one argument, and about 2 MiB in all. */
#define SCRIPT_PART (127 * KIB)
#define SCRIPT_LIMIT MIB

static bool may_start(const struct request *request, const char *name)
{
	STRV_EACH(listed, &request->programs)
		if (text_equal(path_base(listed), path_base(name)))
			return true;
	return !request->programs.count;
}

static const char *way_to_a_shell(const struct request *request)
{
	return may_start(request, "sh")
		       ? "use run_script if you have it, or sh -c '...'"
		       : "use run_script if you have it, or one call for each step";
}

int run_shell(const struct request *request, struct answer *answer, struct error *err)
{
	AUTO(strv_free) struct strv argv = {};
	struct shell_syntax syntax;
	TRY(words_split(request->texts[0].data, &argv, &syntax, err));
	if (*syntax.control)
		return error_set(
			err, -EINVAL,
			"nothing was run: %s is shell syntax, and run_shell has no shell; %s. "
			"To pass it as text, quote it",
			*syntax.control == '\n' ? "a line break" : syntax.control,
			way_to_a_shell(request));
	if (!argv.count)
		return error_set(err, -EINVAL, "command is empty");
	/* The profile was made for these. Another might fail halfway, and in ways that mislead. */
	AUTO(free) char *list = strv_join(&request->programs, ", ");
	if (!may_start(request, argv.items[0]))
		return error_set(err, -EPERM, "%s is not among this tool's programs: %s",
				 argv.items[0], list);

	int r = command_run(&argv, answer, err);
	bool needs_shell = r == -ENOENT &&
			   (strchr(argv.items[0], '=') ||
			    texts_contain(TEXTS("cd", "export", "source", "."), argv.items[0]));
	if (needs_shell || (syntax.expands && (r < 0 || answer->exit)))
		strv_addf(&answer->notes, "run_shell has no shell, so %s; %s",
			  needs_shell ? "it can only start a program"
				      : "*, ?, $ and ~ were passed as they are",
			  way_to_a_shell(request));
	return r;
}

int run_script(const struct request *request, struct answer *answer, struct error *err)
{
	const struct buf *script = &request->texts[0];
	if (script->length > SCRIPT_LIMIT)
		return error_set(err, -EFBIG,
				 "the script is longer than the limit of 1m; write it to a file");
	/* Not on stdin, where its commands would read it, and not in a file, which needs room. */
	AUTO(strv_free) struct strv argv = {};
	bool in_parts = script->length > SCRIPT_PART;
	strv_add(&argv, "/bin/sh", "-c", "--",
		 in_parts ? "eval \"set --;$1$2$3$4$5$6$7$8$9\"" : script->data, "sh");
	for (size_t at = 0; in_parts && at < script->length; at += SCRIPT_PART)
		strv_addf(&argv, "%.*s", (int)MIN(script->length - at, SCRIPT_PART),
			  script->data + at);
	return command_run(&argv, answer, err);
}
