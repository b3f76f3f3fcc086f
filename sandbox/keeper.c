#include "sandbox/keeper.h"

#include "base/alloc.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "base/tree.h"
#include "sandbox/cgroup.h"
#include "sandbox/engines/driver.h"
#include "sandbox/work/disk_limit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_MS 20
/* A start that cannot be seen to finish is given this long before the time limit runs. */
#define START_ALLOWANCE 5.0
#define REMOVAL_ATTEMPTS 120

struct keeper {
	struct launch launch;
	const struct driver *driver;
	int line;
	struct keeper_report report;
	struct disk_limit disk;
	double started, running_since, begun; /* 0 until it happens */
};

/* A closed line reads as ORDER_STOP. */
static int take_order(struct keeper *keeper)
{
	int order;
	if (TEMP_FAILURE_RETRY(recv(keeper->line, &order, sizeof(order), 0)) != sizeof(order))
		return ORDER_STOP;
	if (order == ORDER_BEGIN) {
		const struct sandbox *sandbox = keeper->launch.sandbox;
		keeper->begun = clock_now();
		if (!sandbox->command)
			disk_limit_begin(&keeper->disk, sandbox->work ? sandbox->work : "work",
					 keeper->launch.dir, sandbox->limits.work);
	}
	return order;
}

static bool await_order(struct keeper *keeper, int wanted)
{
	int order;
	do
		order = take_order(keeper);
	while (order != wanted && order != ORDER_STOP);
	return order == wanted;
}

static void send_report(struct keeper *keeper)
{
	memcpy(keeper->report.id, keeper->launch.id, sizeof(keeper->report.id));
	keeper->report.status = keeper->launch.status;
	keeper->report.out_of_memory = keeper->launch.out_of_memory;
	send(keeper->line, &keeper->report, sizeof(keeper->report), MSG_NOSIGNAL);
}

/* Returns ENDING_NONE while all is well. */
static enum ending check_limits(struct keeper *keeper)
{
	struct launch *launch = &keeper->launch;
	double now = clock_now();
	int kills = cgroup_oom_kills(keeper->driver->cgroups, launch->id);
	launch->out_of_memory |= kills > 0;
	if (keeper->running_since == 0 &&
	    (launch->running || now > keeper->started + START_ALLOWANCE ||
	     (kills >= 0 && !keeper->driver->sees_start)))
		keeper->running_since = now;

	double timeout = launch->sandbox->limits.timeout;
	if (timeout > 0 && keeper->running_since > 0 && now > keeper->running_since + timeout &&
	    now > keeper->begun + timeout)
		return ENDING_TIMEOUT;
	return disk_limit_exceeded(&keeper->disk) ? ENDING_WORK_FULL : ENDING_NONE;
}

static enum ending reap(struct keeper *keeper)
{
	struct launch *launch = &keeper->launch;
	int status;
	while (launch->pid > 0 && waitpid(launch->pid, &status, WNOHANG) > 0)
		if (keeper->driver->reaped(launch, child_status(status), &keeper->report.err) < 0)
			return ENDING_ENGINE;
	if (launch->pid > 0)
		return ENDING_NONE;
	return disk_limit_exceeded(&keeper->disk) ? ENDING_WORK_FULL : ENDING_EXITED;
}

static enum ending watch(struct keeper *keeper, int children)
{
	for (;;) {
		enum ending ending = reap(keeper);
		if (ending == ENDING_NONE && keeper->begun > 0)
			ending = check_limits(keeper);
		if (ending != ENDING_NONE)
			return ending;

		struct pollfd fds[] = { { keeper->line, POLLIN }, { children, POLLIN } };
		poll(fds, COUNT(fds), keeper->begun > 0 ? TICK_MS : -1);
		struct signalfd_siginfo info;
		if (fds[1].revents && read(children, &info, sizeof(info)) < 0)
			continue;
		int order = fds[0].revents ? take_order(keeper) : 0;
		if (order == ORDER_STOP)
			return ENDING_STOPPED;
		if (order > 0)
			keeper->driver->signal(&keeper->launch, order);
	}
}

static enum ending run(struct keeper *keeper)
{
	struct launch *launch = &keeper->launch;
	struct error *err = &keeper->report.err;
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	int children = signalfd(-1, &child, SFD_CLOEXEC);

	if (children < 0 || !await_order(keeper, ORDER_CREATE))
		return ENDING_STOPPED;
	if (keeper->driver->create(launch, err) < 0)
		return ENDING_ENGINE;
	send_report(keeper);
	if (launch->sandbox->create_only && await_order(keeper, ORDER_STOP))
		return ENDING_STOPPED;
	if (keeper->driver->start(launch, err) < 0)
		return ENDING_ENGINE;
	for (int i = 0; i < 3; i++)
		fd_close(&launch->stdio[i]);
	keeper->started = clock_now();
	return watch(keeper, children);
}

/* Leaves snug's terminal, signals and descriptors behind. */
static void detach(struct keeper *keeper, const int stdio[3])
{
	const struct run_command *command = keeper->launch.sandbox->command;
	/* A client that drives a terminal must stay in the foreground to hear of size changes. */
	if (!command || !command_switch(command, "tty"))
		setsid();
	prctl(PR_SET_NAME, "sandbox-keeper");
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	interrupt_take();

	int *own = keeper->launch.stdio;
	for (int i = 0; i < 3; i++)
		own[i] = fcntl(stdio[i], F_DUPFD_CLOEXEC, 3);
	int nothing = open("/dev/null", O_RDWR);
	for (int i = 0; i < 3; i++)
		dup2(nothing, i);
	fd_close_others((int[]){ keeper->line, own[0], own[1], own[2] }, 4);
}

void keeper_run(const struct sandbox *sandbox, const char *dir, const int stdio[3], int line)
{
	AUTO(free) char *profile = path_join(dir, "seccomp.json");
	bool has_file = sandbox->seccomp && !text_equal(sandbox->seccomp, SECCOMP_NONE);
	struct keeper keeper = {
		.launch = { sandbox, dir, has_file ? profile : sandbox->seccomp },
		.driver = sandbox->engine->driver,
		.line = line,
		.disk.dir = -1,
	};
	detach(&keeper, stdio);

	keeper.report.ending = run(&keeper);
	keeper.report.ended = true;
	/* Whoever is told of a timeout can rely on the processes being gone. */
	bool destroyed = keeper.report.ending != ENDING_EXITED &&
			 keeper.driver->destroy(&keeper.launch) == 0;
	send_report(&keeper);
	destroyed = destroyed || keeper.driver->destroy(&keeper.launch) == 0;

	for (char unused; TEMP_FAILURE_RETRY(recv(line, &unused, 1, 0)) > 0;)
		continue;
	if (chdir("/") == 0)
		tree_remove(dir);

	/* An engine that is down gets its container removed when it is back, without snug waiting.
	 */
	if (!destroyed && fork() == 0) {
		for (int i = 0; i < 3; i++)
			fd_close(&keeper.launch.stdio[i]);
		for (int i = 0; i < REMOVAL_ATTEMPTS && keeper.driver->destroy(&keeper.launch) < 0;
		     i++)
			sleep(1);
	}
	_exit(0);
}
