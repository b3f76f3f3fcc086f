/*
 * `launcher COMMAND...` puts snug's two FIFOs in place of stdin and stdout and becomes the command,
 * so that a call need not pass through a client, a daemon and a shim. It runs under the tool's own
 * profile, and makes only calls that the runtime needs too.
 */
#include <fcntl.h>

#include "base/bare/system.h"
#include "sandbox/guest_paths.h"

static const char *find_path(char **environment)
{
	for (; *environment; environment++) {
		const char *at = *environment, *key = "PATH=";
		for (; *key && *at == *key; key++)
			at++;
		if (!*key)
			return at;
	}
	return "";
}

static void search(char **argv, char **environment)
{
	static char path[4096];
	for (const char *c = argv[0]; *c; c++)
		if (*c == '/') {
			SYS(execve, (long)argv[0], (long)argv, (long)environment);
			return;
		}
	for (const char *dir = find_path(environment); *dir; dir += *dir == ':') {
		size_t length = 0;
		for (; *dir && *dir != ':'; dir++)
			if (length < sizeof(path) / 2)
				path[length++] = *dir;
		if (length)
			path[length++] = '/';
		for (const char *c = argv[0]; *c && length < sizeof(path) - 1; c++)
			path[length++] = *c;
		path[length] = '\0';
		SYS(execve, (long)path, (long)argv, (long)environment);
	}
}

void bare_main(long *stack)
{
	static const char complaint[] = "snug: cannot run the entrypoint\n";
	char **argv = (char **)stack + 2;
	SYS(close, 0);
	SYS(close, 1);
	/* The byte tells snug that both are open, so that it may write its request and close. */
	if (SYS(openat, AT_FDCWD, (long)GUEST_IO "/in", O_RDONLY) == 0 &&
	    SYS(openat, AT_FDCWD, (long)GUEST_IO "/out", O_WRONLY) == 1 &&
	    SYS(write, 1, (long)"", 1) == 1)
		search(argv, argv + stack[0]);
	SYS(write, 2, (long)complaint, sizeof(complaint) - 1);
	system_exit(127);
}
