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
#include "sandbox/occupants.h"
#include "sandbox/work/disk_limit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK 0.02
/* How long an entrypoint that has answered may take to exit, flushing its files. */
#define LINGER 1.0
#define END_PATIENCE 1.0
#define SHORTEST_WAIT 10e-6
#define DELIVERY_US 500
#define REMOVAL_ATTEMPTS 120

struct keeper {
	struct launch launch;
	const struct driver *driver;
	int line;
	struct keeper_report report;
	struct occupants occupants;
	struct disk_limit disk;
	double started, running_since, begun, answered; /* 0 until it happens */
	double next_check;
};

static void begin(struct keeper *keeper, struct disk_mark mark)
{
	const struct sandbox *sandbox = keeper->launch.sandbox;
	keeper->begun = clock_now();
	keeper->next_check = keeper->begun + TICK;
	if (sandbox->command || sandbox->writable != WRITABLE_WORK)
		return;
	AUTO(free) char *own = path_join(keeper->launch.dir, "work");
	keeper->disk = (struct disk_limit){ (int64_t)sandbox->limits.work,
					    sandbox->work ? sandbox->work->ledger : NULL,
					    keeper->driver->cgroups, keeper->launch.id,
					    .wake = keeper->line };
	disk_limit_begin(&keeper->disk, sandbox->work ? sandbox->work->fd : open(own, OPEN_FOLDER),
			 mark);
}

/* A closed line reads as ORDER_STOP. */
static int take_order(struct keeper *keeper)
{
	struct order order;
	if (TEMP_FAILURE_RETRY(recv(keeper->line, &order, sizeof(order), 0)) != sizeof(order))
		return ORDER_STOP;
	if (order.kind == ORDER_LAUNCHED) {
		occupants_meet(&keeper->occupants, keeper->driver->cgroups, keeper->launch.id);
		keeper->running_since = clock_now();
	} else if (order.kind == ORDER_BEGIN) {
		begin(keeper, order.mark);
	} else if (order.kind == ORDER_ANSWERED) {
		keeper->answered = clock_now();
	}
	return order.kind;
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
	if (keeper->begun == 0 || now < keeper->next_check)
		return ENDING_NONE;
	keeper->next_check = now + TICK;
	int64_t kills = cgroup_number(keeper->driver->cgroups, launch->id, CGROUP_OOM_KILLS);
	launch->out_of_memory |= kills > 0;
	if (keeper->running_since == 0 &&
	    (launch->running || now > keeper->started + START_ALLOWANCE ||
	     (kills >= 0 && !keeper->driver->sees_start)))
		keeper->running_since = now;

	double timeout = launch->sandbox->limits.timeout;
	if (timeout > 0 && keeper->running_since > 0 && now > keeper->running_since + timeout &&
	    now > keeper->begun + timeout && keeper->answered == 0)
		return ENDING_TIMEOUT;
	keeper->disk.was_listed |= keeper->occupants.known;
	return disk_limit_exceeded(&keeper->disk, keeper->running_since > 0) ? ENDING_WORK_FULL
									     : ENDING_NONE;
}

static enum ending reap(struct keeper *keeper)
{
	struct launch *launch = &keeper->launch;
	int status;
	while (launch->pid > 0 && waitpid(launch->pid, &status, WNOHANG) > 0)
		if (keeper->driver->reaped(launch, child_status(status), &keeper->report.err) < 0)
			return ENDING_ENGINE;
	return launch->pid > 0 ? ENDING_NONE : ENDING_EXITED;
}

/* If the cgroup has gone before its kills were counted, only the engine knows of them. */
static enum ending check_answered(struct keeper *keeper)
{
	if (keeper->answered == 0)
		return ENDING_NONE;
	if (occupants_leaving(&keeper->occupants)) {
		int64_t kills = cgroup_read(keeper->occupants.oom_kills, CGROUP_OOM_KILLS);
		keeper->launch.out_of_memory |= kills > 0;
		return kills < 0 ? ENDING_NONE : ENDING_ANSWERED;
	}
	return clock_now() > keeper->answered + LINGER ? ENDING_ANSWERED : ENDING_NONE;
}

/* After an answer the exit is usually microseconds away, so the waits start short and grow. */
static struct timespec next_wait(const struct keeper *keeper)
{
	double now = clock_now(), seconds = keeper->next_check - now;
	if (keeper->answered > 0)
		seconds = MIN(seconds, SHORTEST_WAIT + (now - keeper->answered) / 8);
	return (struct timespec){ 0, (long)(MAX(seconds, 0) * 1e9) };
}

static enum ending watch(struct keeper *keeper, int children)
{
	for (;;) {
		enum ending ending = check_answered(keeper);
		if (ending == ENDING_NONE)
			ending = reap(keeper);
		if (ending == ENDING_NONE)
			ending = check_limits(keeper);
		if (ending != ENDING_NONE)
			return ending;

		struct pollfd fds[] = { { keeper->line, POLLIN }, { children, POLLIN } };
		struct timespec wait = next_wait(keeper);
		ppoll(fds, COUNT(fds), keeper->begun > 0 ? &wait : NULL, NULL);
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
	/* Only now, or the workload would inherit it. */
	prctl(PR_SET_TIMERSLACK, 1000);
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
	for (int i = 0; i < 3 && nothing >= 0; i++)
		dup2(nothing, i);
	const struct workdir *work = keeper->launch.sandbox->work;
	const int kept[] = { keeper->line,
			     keeper->launch.lease,
			     keeper->launch.sandbox->engine->stage,
			     work ? work->fd : -1,
			     own[0],
			     own[1],
			     own[2] };
	fd_close_others(kept, COUNT(kept));
}

/* Sends the last report once no process is left. Returns whether the container has been removed. */
static bool conclude(struct keeper *keeper)
{
	/* A quick call can be over before word of its beginning has been read. */
	while (poll(&(struct pollfd){ keeper->line, POLLIN }, 1, 0) > 0 &&
	       take_order(keeper) != ORDER_STOP)
		continue;
	struct keeper_report *report = &keeper->report;
	bool quiet =
		report->ending == ENDING_EXITED || occupants_end(&keeper->occupants, END_PATIENCE);
	bool destroyed = !quiet && keeper->driver->destroy(&keeper->launch) == 0;
	bool finished = report->ending == ENDING_EXITED || report->ending == ENDING_ANSWERED;
	if (finished && !quiet && !destroyed) {
		report->ending = ENDING_ENGINE;
		error_format(&report->err, "the container answered, but could not be ended");
	}
	if (keeper->begun > 0 && keeper->launch.sandbox->work)
		workdir_protect(keeper->launch.sandbox->work);
	if (disk_limit_end(&keeper->disk) && finished)
		report->ending = ENDING_WORK_FULL;
	report->ended = true;
	send_report(keeper);
	return destroyed;
}

/* An engine that is down gets its container removed when it is back, without snug waiting. */
static bool destroy_later(struct keeper *keeper)
{
	if (fork() != 0)
		return false;
	for (int i = 0; i < 3; i++)
		fd_close(&keeper->launch.stdio[i]);
	for (int i = 0; i < REMOVAL_ATTEMPTS; i++, sleep(1))
		if (keeper->driver->destroy(&keeper->launch) == 0)
			return true;
	return false;
}

void keeper_run(struct keeper_start start)
{
	const struct sandbox *sandbox = start.sandbox;
	AUTO(free) char *profile = path_join(start.dir, "seccomp.json");
	bool has_file = sandbox->seccomp && !text_equal(sandbox->seccomp, SECCOMP_NONE);
	struct keeper keeper = {
		.launch = { sandbox, start.dir, has_file ? profile : sandbox->seccomp,
			    .lease = start.lease->fd },
		.driver = sandbox->engine->driver,
		.line = start.line,
	};
	detach(&keeper, start.stdio);

	keeper.report.ending = run(&keeper);
	bool destroyed = conclude(&keeper);
	/* Removal takes CPU from the delivery of the answer. */
	if (sandbox->ends_at_answer && keeper.begun > 0)
		usleep(DELIVERY_US);
	destroyed = destroyed || keeper.driver->destroy(&keeper.launch) == 0;

	for (char unused; TEMP_FAILURE_RETRY(recv(keeper.line, &unused, 1, 0)) > 0;)
		continue;
	bool removed = chdir("/") == 0 && tree_remove(start.dir) == 0;
	if ((destroyed || destroy_later(&keeper)) && removed)
		unlink(start.lease->path);
	_exit(0);
}
