/*
 * Stands before every entrypoint. It shows snug which folder was mounted, makes snug's FIFO its
 * stdout, and becomes the command when snug says so. It runs under the tool's own profile, and
 * makes only calls that the runtime needs too, unless it is to stay as init.
 */
#include "sandbox/launcher_wire.h"

#include "base/bare/system.h"
#include "sandbox/guest/init.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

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

/* Returns only to say why the command could not be run. */
static long search(char **argv, char **environment)
{
	static char path[4096];
	for (const char *c = argv[0]; *c; c++)
		if (*c == '/')
			return SYS(execve, (long)argv[0], (long)argv, (long)environment);
	long failure = -ENOENT;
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
		long r = SYS(execve, (long)path, (long)argv, (long)environment);
		failure = r == -ENOENT || r == -ENOTDIR ? failure : r;
	}
	return failure;
}

static long open_file(const char *path, long flags)
{
	return SYS(openat, AT_FDCWD, (long)path, flags);
}

static bool tell(long fd, struct launcher_news news)
{
	return SYS(write, fd, (long)&news, sizeof(news)) == sizeof(news);
}

static bool wait_at_gate(long news, char mode)
{
	static struct stat work;
	bool is_stdin = mode == 'f';
	if (SYS(fstat, open_file(WORK_PATH, O_PATH | O_CLOEXEC), (long)&work) < 0)
		return false;
	if (mode == 'i')
		init_hold_signals();
	else if (SYS(close, 1) < 0 || open_file(GUEST_IO "/" LAUNCHER_OUT, O_WRONLY) != 1)
		return false;
	if (!tell(news, (struct launcher_news){ LAUNCHER_WAITING, 0, work.st_dev, work.st_ino }))
		return false;
	if (is_stdin)
		SYS(close, 0);
	return open_file(GUEST_IO "/" LAUNCHER_GATE, O_RDONLY | (is_stdin ? 0 : O_CLOEXEC)) >= 0 &&
	       tell(news, (struct launcher_news){ LAUNCHER_PASSED });
}

void bare_main(long *stack)
{
	static const char complaint[] = "snug: the launcher cannot reach its FIFOs\n";
	char **argv = (char **)stack + 1;
	long news = open_file(GUEST_IO "/" LAUNCHER_NEWS, O_WRONLY | O_CLOEXEC);
	if (wait_at_gate(news, *argv[1])) {
		long r = *argv[1] == 'i' ? init_start(GUEST_IO "/" LAUNCHER_FILTER) : 0;
		r = r < 0 ? r : search(argv + 2, argv + stack[0] + 1);
		tell(news, (struct launcher_news){ LAUNCHER_FAILED, (int32_t)-r });
	} else {
		SYS(write, 2, (long)complaint, sizeof(complaint) - 1);
	}
	system_exit(127);
}
