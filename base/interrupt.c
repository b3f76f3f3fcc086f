#include "base/interrupt.h"

#include <signal.h>

static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static volatile sig_atomic_t pending;
static bool catching;

static void note(int number)
{
	pending = number;
}

void interrupt_catch(void)
{
	for (size_t i = 0; i < COUNT(caught); i++) {
		struct sigaction old;
		sigaction(caught[i], NULL, &old);
		/* nohup's choice stands. */
		if (caught[i] != SIGHUP || old.sa_handler != SIG_IGN)
			sigaction(caught[i], &(struct sigaction){ .sa_handler = note }, NULL);
	}
	signal(SIGPIPE, SIG_IGN);
	catching = true;
}

void interrupt_release(void)
{
	for (size_t i = 0; i < COUNT(caught); i++)
		if (signal(caught[i], SIG_DFL) == SIG_IGN)
			signal(caught[i], SIG_IGN);
}

int interrupt_pending(void)
{
	return pending;
}

int interrupt_take(void)
{
	return __atomic_exchange_n(&pending, 0, __ATOMIC_SEQ_CST);
}

/* The signals are blocked from the test until ppoll() sleeps, so that none slips in between. */
static int poll_unless_pending(struct pollfd *fds, size_t count, int timeout)
{
	sigset_t blocked, before;
	sigemptyset(&blocked);
	for (size_t i = 0; i < COUNT(caught); i++)
		sigaddset(&blocked, caught[i]);
	sigprocmask(SIG_BLOCK, &blocked, &before);
	struct timespec wait = { timeout / 1000, timeout % 1000 * 1000000L };
	int ready = pending ? 0 : ppoll(fds, count, timeout < 0 ? NULL : &wait, &before);
	int cause = errno;
	sigprocmask(SIG_SETMASK, &before, NULL);
	errno = cause;
	return ready;
}

int interrupt_poll(struct pollfd *fds, size_t count, int timeout, struct error *err)
{
	for (size_t i = 0; i < count; i++)
		fds[i].revents = 0;
	int ready = catching ? poll_unless_pending(fds, count, timeout) : poll(fds, count, timeout);
	if (pending)
		return error_set(err, -EINTR, "interrupted");
	if (ready < 0 && errno != EINTR)
		return error_errno(err, "poll");
	return ready < 0 ? 0 : ready;
}
