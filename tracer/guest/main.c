/* The tracer: starts the workload, follows all of its threads and children, and ends as it does. */
#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "tracer/guest/code.h"
#include "tracer/guest/cpu_pinning.h"
#include "tracer/guest/refusal.h"
#include "tracer/guest/seen.h"
#include "tracer/guest/spawn.h"
#include "tracer/guest/stop.h"

#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define SLOW_TICK_US 100000
#define HEALTH_INTERVAL 0.5
#define HEALTH_PATIENCE 10.0

struct tracer {
	struct plan plan;
	sigset_t original_mask;
	struct spawned command, health;
	int status; /* the command's, or -1 while it runs */
	bool health_wanted, health_ran;
	double health_due; /* the next start, or while one runs the time to give up on it */
	long tick_us;
};

static volatile sig_atomic_t ticked, command_pid, given_up;

static void on_tick(int signal)
{
	(void)signal;
	ticked = 1;
}

/*
 * Passes on what comes from outside the container, or from whoever started the tracer. A terminal
 * signals the workload itself, and the workload has no business signalling us.
 */
static void on_signal(int signal, siginfo_t *info, void *unused)
{
	(void)unused;
	bool ours = info->si_code == SI_USER && (info->si_pid == 0 || info->si_pid == getppid());
	/* Only daemons are left, which the terminal no longer reaches. */
	if (!command_pid && (ours || info->si_code == SI_KERNEL) &&
	    (signal == SIGTERM || signal == SIGINT))
		given_up = 1;
	if (!ours)
		return;
	int saved = errno;
	if (signal == SIGTERM || signal == SIGINT || signal == SIGQUIT)
		channel_send((struct wire_event){ WIRE_STOPPING }, NULL);
	if (command_pid)
		kill(command_pid, signal);
	errno = saved;
}

static void catch_signals(void)
{
	static const int passed[] = { SIGHUP,  SIGINT,	 SIGQUIT, SIGTERM, SIGUSR1,
				      SIGUSR2, SIGWINCH, SIGPWR,  SIGABRT, SIGCONT };
	struct sigaction pass = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
	for (size_t i = 0; i < COUNT(passed); i++)
		sigaction(passed[i], &pass, NULL);
	for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
		sigaction(signal, &pass, NULL);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL);
}

static void set_tick(struct tracer *tracer, bool pinning)
{
	long wanted = pinning ? PINNING_TICK_US : tracer->health_wanted ? SLOW_TICK_US : 0;
	if (wanted != tracer->tick_us)
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, wanted }, { 0, wanted } }, NULL);
	tracer->tick_us = wanted;
}

/* The engine's own health checks are no descendants of ours, so we run it until it passes once. */
static void tend_health(struct tracer *tracer)
{
	if (!tracer->health_wanted || clock_now() < tracer->health_due)
		return;
	if (tracer->health.pid) {
		kill(tracer->health.pid, SIGKILL);
		return;
	}
	pinning_release_all();
	tracer->health =
		spawn(&tracer->plan, tracer->plan.health.items, &tracer->original_mask, true);
	fd_close(&tracer->health.failure);
	tracer->health_due = clock_now() + HEALTH_PATIENCE;
}

static void on_end(struct tracer *tracer, pid_t tid, int status)
{
	struct task *task = task_find(tid);
	if (tid == tracer->health.pid) {
		tracer->health.pid = 0;
		tracer->health_ran = true;
		tracer->health_wanted = status != 0;
		tracer->health_due = clock_now() + HEALTH_INTERVAL;
		if (status == 0)
			channel_send((struct wire_event){ WIRE_HEALTHY }, NULL);
	} else if (tid == tracer->command.pid && tracer->status < 0) {
		struct buf reason = {};
		if (task && !task->in_workload && buf_read(&reason, tracer->command.failure) > 0)
			channel_fail("%s", reason.data);
		buf_free(&reason);
		tracer->status = refusal_killed(tid) ? 128 + SIGSYS : child_status(status);
		command_pid = 0;
		if (!tracer->health.pid)
			tracer->health_due = 0;
	}
	if (task)
		stop_forget(task);
}

static bool is_over(const struct tracer *tracer)
{
	return tracer->status >= 0 && (!tracer->plan.head.await_all || given_up) &&
	       (!tracer->health_wanted || tracer->health_ran);
}

static void follow(struct tracer *tracer)
{
	while (!is_over(tracer)) {
		if (ticked) {
			ticked = 0;
			set_tick(tracer, pinning_tick());
		}
		tend_health(tracer);
		int status;
		pid_t tid = waitpid(-1, &status, __WALL);
		if (tid < 0 && errno != EINTR)
			return;
		if (tid > 0 && WIFSTOPPED(status)) {
			struct task *task = task_get(tid);
			if (pinning_note_stop(task))
				set_tick(tracer, true);
			stop_handle(task, status);
		} else if (tid > 0) {
			on_end(tracer, tid, status);
		}
	}
}

int main(int argc, char **argv)
{
	static struct tracer tracer = { .status = -1 };
	if (argc < 3)
		return 125;
	/* No process of the same user can now trace us, read our memory or open our descriptors. */
	prctl(PR_SET_DUMPABLE, 0);
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &tracer.original_mask);

	channel_open(argv[1], &tracer.plan);
	/* On the host, nothing else would end the workload if snug were killed. */
	if (tracer.plan.head.await_all)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (tracer.plan.head.record)
		code_send_view();
	seen_init(&tracer.plan);
	stop_init(&tracer.plan);
	tracer.command = spawn(&tracer.plan, argv + 2, &tracer.original_mask, false);
	command_pid = tracer.command.pid;
	tracer.health_wanted = tracer.plan.health.count > 0;
	tracer.health_due = clock_now() + HEALTH_INTERVAL;
	catch_signals();
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	set_tick(&tracer, false);

	follow(&tracer);
	seen_flush();
	channel_send((struct wire_event){ WIRE_END }, NULL);
	return tracer.status;
}
