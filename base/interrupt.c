#include "base/interrupt.h"

#include <signal.h>

static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static volatile sig_atomic_t pending;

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
}

int interrupt_pending(void)
{
	return pending;
}

int interrupt_take(void)
{
	return __atomic_exchange_n(&pending, 0, __ATOMIC_SEQ_CST);
}

int interrupt_poll(struct pollfd *fds, size_t count, int timeout, struct error *err)
{
	sigset_t blocked, before;
	sigemptyset(&blocked);
	for (size_t i = 0; i < COUNT(caught); i++)
		sigaddset(&blocked, caught[i]);
	for (size_t i = 0; i < count; i++)
		fds[i].revents = 0;

	/* Blocked from the test until ppoll() sleeps, so that no signal slips in between. */
	sigprocmask(SIG_BLOCK, &blocked, &before);
	struct timespec wait = { timeout / 1000, timeout % 1000 * 1000000L };
	int ready = pending ? 0 : ppoll(fds, count, timeout < 0 ? NULL : &wait, &before);
	int cause = errno;
	sigprocmask(SIG_SETMASK, &before, NULL);

	if (pending)
		return error_set(err, -EINTR, "interrupted");
	errno = cause;
	if (ready < 0 && errno != EINTR)
		return error_errno(err, "poll");
	return ready < 0 ? 0 : ready;
}
