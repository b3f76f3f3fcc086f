#include "sandbox/keepers.h"

#include "base/alloc.h"
#include "sandbox/lease.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

struct released_keeper {
	pid_t pid;
	char *lease;
};

void keeper_wake(pid_t pid)
{
	siginfo_t info = {};
	if (waitid(P_PID, (id_t)pid, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid)
		kill(pid, SIGCONT);
}

void keepers_add(struct keepers *keepers, pid_t pid, const char *lease)
{
	*APPEND(keepers->items, keepers->count) = (struct released_keeper){ pid, xstrdup(lease) };
}

static bool reap(const struct released_keeper *keeper, bool patient)
{
	int status = 0;
	pid_t ended;
	while ((ended = (pid_t)TEMP_FAILURE_RETRY(
			waitpid(keeper->pid, &status, WUNTRACED | (patient ? 0 : WNOHANG)))) > 0 &&
	       WIFSTOPPED(status))
		kill(keeper->pid, SIGCONT);
	if (ended > 0 && status != 0)
		lease_reclaim(&(struct lease){ xstrdup(keeper->lease), -1 });
	return ended != 0;
}

void keepers_tend(struct keepers *keepers, size_t most)
{
	size_t kept = 0;
	for (size_t i = 0; i < keepers->count; i++) {
		if (reap(&keepers->items[i], keepers->count - i > most))
			free(keepers->items[i].lease);
		else
			keepers->items[kept++] = keepers->items[i];
	}
	keepers->count = kept;
	if (!kept)
		free(MOVE(keepers->items));
}
