#include "sandbox/guest/init.h"

#include "base/bare/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/wait.h>

/* The launcher has opened no more than this many. */
#define DESCRIPTORS 16

static const uint64_t every_signal = UINT64_MAX, no_signal;

void init_hold_signals(void)
{
	SYS(rt_sigprocmask, SIG_SETMASK, (long)&every_signal, 0, sizeof(every_signal));
}

static long load_filter(const char *path)
{
	static struct sock_filter code[BPF_MAXINSNS];
	long fd = SYS(openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
	long size = fd < 0 ? fd : SYS(read, fd, (long)code, sizeof(code));
	if (size < 0)
		return size;
	struct sock_fprog program = { (unsigned short)((size_t)size / sizeof(*code)), code };
	SYS(rt_sigprocmask, SIG_SETMASK, (long)&no_signal, 0, sizeof(no_signal));
	return SYS(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (long)&program);
}

[[noreturn]] static void tend(long child)
{
	for (long fd = 0; fd < DESCRIPTORS; fd++)
		SYS(close, fd);
	for (;;) {
		long number = SYS(rt_sigtimedwait, (long)&every_signal, 0, 0, sizeof(every_signal));
		if (number > 0 && number != SIGCHLD)
			SYS(kill, child, number);
		int status = 0;
		for (long ended; (ended = SYS(wait4, -1, (long)&status, WNOHANG)) > 0;)
			if (ended == child)
				system_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status)
								: WEXITSTATUS(status));
	}
}

long init_start(const char *path)
{
	/* Our own filter is the wider one, so the command must not get into our memory. */
	long r = SYS(prctl, PR_SET_DUMPABLE, 0);
	r = r < 0 ? r : system_fork();
	if (r > 0)
		tend(r);
	return r < 0 ? r : load_filter(path);
}
