/*
 * Asks the kernel what the filter in force does with each call on stdin, "NUMBER ARG0 ... ARG5",
 * without running any. A second filter turns whatever the first lets through into a notification,
 * which another thread answers with an errno that nothing else uses.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ALLOWED 4000
#define CALLS_MAX 100000

static unsigned long calls[CALLS_MAX][7];
static int results[CALLS_MAX];
static int count;
static volatile int listener = -1, finished;

static int ask(void *unused)
{
	(void)unused;
	struct sock_filter all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
	long fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			  &(struct sock_fprog){ 1, &all });
	if (fd < 0)
		exit(3);
	listener = (int)fd;
	for (int i = 0; i < count; i++) {
		const unsigned long *call = calls[i];
		long result = syscall((long)call[0], call[1], call[2], call[3], call[4], call[5],
				      call[6]);
		results[i] = result < 0 ? errno : 0;
	}
	finished = 1;
	/* A last notification wakes the other thread, which then ends the process. */
	for (;;)
		syscall(SYS_write, -1, 0, 0);
}

int main(void)
{
	static char line[256];
	while (count < CALLS_MAX && fgets(line, sizeof(line), stdin)) {
		char *rest = line;
		for (int k = 0; k < 7; k++)
			calls[count][k] = strtoul(rest, &rest, 0);
		count++;
	}
	/* Not pthread_create(), which fails under a profile that gives clone3 EPERM. */
	static alignas(16) char stack[1 << 16];
	if (clone(ask, stack + sizeof(stack),
		  CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, NULL) < 0)
		return 4;
	while (listener < 0)
		continue;
	while (!finished) {
		struct seccomp_notif request = {};
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
			return 5;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
		      &(struct seccomp_notif_resp){ .id = request.id, .error = -ALLOWED });
	}
	for (int i = 0; i < count; i++)
		printf("%d\n", results[i]);
	return 0;
}
