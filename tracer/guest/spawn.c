#include "tracer/guest/spawn.h"

#include "base/alloc.h"
#include "tracer/guest/filters.h"
#include "tracer/guest/task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <unistd.h>

#define OPTIONS                                                                                   \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | \
	 PTRACE_O_TRACEEXEC | PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL)

[[noreturn]] static void become(const struct plan *plan, char *const *argv, const sigset_t *mask,
				bool quiet, int line)
{
	char token = 0;
	channel_close();
	int nothing = quiet ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
	for (int fd = 0; nothing >= 0 && fd < 3; fd++)
		dup2(nothing, fd);

	/* The tracer has made itself unreachable, and a child starts out the same. */
	prctl(PR_SET_DUMPABLE, 1);
	if (write(line, &token, 1) != 1 || read(line, &token, 1) != 1)
		_exit(127);
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (!filters_install(plan, getppid(), line)) {
		dprintf(line, "cannot load the tracer's filter: %s", strerror(errno));
		_exit(127);
	}
	execvp(argv[0], argv);
	dprintf(line, "cannot run %s: %s", argv[0], strerror(errno));
	_exit(127);
}

struct spawned spawn(const struct plan *plan, char *const *argv, const sigset_t *mask, bool quiet)
{
	int line[2];
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) < 0 ? -1 : fork();
	if (pid < 0)
		channel_fail("cannot start %s: %s", argv[0], strerror(errno));
	if (pid == 0) {
		close(line[0]);
		become(plan, argv, mask, quiet, line[1]);
	}
	close(line[1]);

	char token;
	if (TEMP_FAILURE_RETRY(read(line[0], &token, 1)) != 1 ||
	    ptrace(PTRACE_SEIZE, pid, 0, OPTIONS) < 0 || write(line[0], &token, 1) != 1)
		channel_fail("ptrace is denied here (%s); a seccomp filter, Yama or another tracer "
			     "may forbid it",
			     strerror(errno));
	struct task *task = task_get(pid);
	task->in_workload = false;
	task->adopted = task->is_first = true;
	return (struct spawned){ pid, line[0] };
}
