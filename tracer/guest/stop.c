#include "tracer/guest/stop.h"

#include "base/clock.h"
#include "tracer/guest/cpu_pinning.h"
#include "tracer/guest/inject.h"
#include "tracer/guest/seen.h"
#include "tracer/guest/stack.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A filter cannot be loosened, so it waits until this many calls in a row brought nothing new. */
#define CALM_CALLS 300
#define STOP_SECONDS 5e-6

static const struct plan *plan;
static double started, first_needless;
static uint64_t needless_stops;
static pid_t last_killed;

void stop_init(const struct plan *given)
{
	plan = given;
	started = clock_now();
	if (!plan->head.record)
		stack_never_reuse();
}

bool stop_killed(pid_t pid)
{
	return pid == last_killed;
}

static bool is_stepped(const struct task *task)
{
	return plan->head.record && task->in_workload && (!task->filtered || task->own_filter);
}

static void resume(struct task *task, int signal)
{
	task->stepped = is_stepped(task);
	ptrace(task->stepped || task->injection ? PTRACE_SYSCALL : PTRACE_CONT, task->tid, 0,
	       signal);
}

static void refuse(const struct task *task)
{
	uint32_t kind = task->verdict & SECCOMP_RET_ACTION_FULL;
	int number = verdict_errno(task->verdict);
	registers_skip_call(task->tid, number < 0 ? -ENOSYS : -number);
	if (kind == SECCOMP_RET_TRAP) {
		syscall(SYS_tkill, task->tid, SIGSYS);
	} else if (kind == SECCOMP_RET_KILL_THREAD || kind == SECCOMP_RET_KILL_PROCESS) {
		last_killed = task->tid;
		kill(task->tid, SIGKILL);
	}
}

/* An errno from the workload's own filter outranks our trap, and only stepping sees such calls. */
static void step_from_now(struct task *task)
{
	if (!is_stepped(task))
		ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
	task->own_filter = true;
}

static void note_own_filter(struct task *task, uint64_t flags)
{
	task->own_filter = true;
	task->own_listener |= (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0;
	if (flags & SECCOMP_FILTER_FLAG_TSYNC)
		task_each_sibling(task, step_from_now);
}

/* /proc/PID/status lists the CPUs that a task may use. */
static void note_open(struct task *task, uint64_t path)
{
	char text[64] = "";
	task_read(task->tid, path, text, sizeof(text) - 1);
	if (strstr(text, "status")) {
		pinning_release_all();
		task->never_pin = true;
	}
}

/* Does what a call's role asks for. Returns whether it is libc looking for nscd. */
static bool play_role(struct task *task, const struct seccomp_data *call,
		      const struct wire_note *note)
{
	uint32_t first = (uint32_t)call->args[0], second = (uint32_t)call->args[1];
	if (note->role == ROLE_CLONE && (first & CLONE_UNTRACED))
		registers_set_first(task->tid, call->arch, first & ~(uint32_t)CLONE_UNTRACED);
	if (note->role == ROLE_CLONE || note->role == ROLE_AFFINITY)
		pinning_release_all();
	if (note->role == ROLE_OPEN)
		note_open(task, call->args[note->key_index - 1]);
	if (note->role == ROLE_SECCOMP && first == SECCOMP_SET_MODE_FILTER)
		note_own_filter(task, second);
	if (note->role == ROLE_PRCTL && first == PR_SET_SECCOMP)
		note_own_filter(task, 0);
	if (note->role != ROLE_SOCKET || first != AF_UNIX ||
	    (second & ~(uint32_t)SOCK_NONBLOCK) != (SOCK_STREAM | SOCK_CLOEXEC))
		return false;

	enum nscd answer =
		stack_is_nscd(task->tid, call->instruction_pointer, second & SOCK_NONBLOCK);
	/* Even where sockets are allowed, or every `ls -l` would seem to need them. */
	if (answer == NSCD_SURELY && plan->head.record)
		task->verdict = SECCOMP_RET_ERRNO | EPERM;
	return answer != NSCD_NO && !verdict_allows(task->verdict);
}

/* Gives a call its verdict and notes it. Returns whether it was new. */
static bool judge(struct task *task, const struct seccomp_data *call)
{
	task->verdict = bpf_run(plan->filter, plan->head.filter_length, call);
	if (call->nr == -1 && plan->head.record)
		task->verdict = SECCOMP_RET_ERRNO | ENOSYS;
	bool look_up = play_role(task, call, seen_note(call));
	if (!plan->head.record && verdict_allows(task->verdict))
		return false;
	return seen_add(task->tid, call, task->verdict, look_up);
}

/* Starting over pays once the stops have cost a good part of what would have to be repeated. */
static void note_needless_stop(const struct seccomp_data *call)
{
	const struct wire_note *note = seen_note(call);
	if (!plan->head.patience || call->arch != NATIVE_AUDIT_ARCH ||
	    seen_always_stops(note, (uint32_t)call->args[note->key_index]))
		return;
	if (!needless_stops++)
		first_needless = clock_now();
	if (needless_stops < plan->head.patience ||
	    (double)needless_stops * STOP_SECONDS < (first_needless - started) / 4 ||
	    (double)needless_stops * STOP_SECONDS < (clock_now() - first_needless) / 10)
		return;
	seen_flush();
	channel_send((struct wire_event){ WIRE_LATE_HOT }, NULL);
	_exit(0);
}

static void on_entry(struct task *task, const struct seccomp_data *call)
{
	bool ready = task->calm >= CALM_CALLS && task->adopted && !task->own_filter &&
		     !task->armed && !task->cannot_inject && call->arch == NATIVE_AUDIT_ARCH &&
		     call->nr != SYS_restart_syscall;
	if (ready || call->arch != NATIVE_AUDIT_ARCH)
		stack_never_reuse();
	if (ready && inject_begin(task))
		return;
	task->maps_code =
		(call->nr == SYS_mmap || call->nr == SYS_mprotect) && (call->args[2] & PROT_EXEC);
	task->entered = true;
	task->calm = judge(task, call) ? 0 : task->calm + 1;

	/* Other refusals wait for the plan's own stop, after which no filter sees the change. */
	bool plan_allows = call->arch == NATIVE_AUDIT_ARCH && call->nr == SYS_socket &&
			   verdict_allows(bpf_run(plan->filter, plan->head.filter_length, call));
	if (!verdict_allows(task->verdict) && (plan_allows || task->own_listener))
		refuse(task);
}

static void on_trap(struct task *task, const struct seccomp_data *call, uint32_t data)
{
	if (!task->entered && !judge(task, call) && verdict_allows(task->verdict))
		note_needless_stop(call);
	/* The workload's own filter asked for a tracer, and untraced it would have none. */
	if (task->own_filter && data != (TRACE_TAG & SECCOMP_RET_DATA))
		task->verdict = SECCOMP_RET_ERRNO | ENOSYS;
	if (!verdict_allows(task->verdict))
		refuse(task);
}

static void on_return(struct task *task)
{
	if (task->maps_code)
		stack_forget();
	task->entered = false;
	task->filtered |= task->armed;
}

static void on_call_stop(struct task *task)
{
	struct __ptrace_syscall_info info = { 0 };
	if (ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info), &info) < 0 && errno != ESRCH)
		channel_fail("cannot read a task's call (%s); tracing needs Linux 5.3",
			     strerror(errno));

	struct seccomp_data call = { (int)info.entry.nr, info.arch, info.instruction_pointer };
	memcpy(call.args, info.entry.args, sizeof(call.args));
	if (task->injection) {
		if (info.op == PTRACE_SYSCALL_INFO_EXIT)
			inject_continue(task, info.exit.rval);
	} else if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
		on_entry(task, &call);
	} else if (info.op == PTRACE_SYSCALL_INFO_SECCOMP) {
		on_trap(task, &call, info.seccomp.ret_data);
	} else if (info.op == PTRACE_SYSCALL_INFO_EXIT) {
		on_return(task);
	}
}

/* The child may have been running for a while already, stepped, or even be gone. */
static void on_child(const struct task *parent)
{
	unsigned long tid;
	siginfo_t unused;
	if (ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &tid) < 0)
		return;
	struct task *child = task_find((pid_t)tid);
	if (child) {
		child->armed |= parent->filtered;
	} else if (waitid(P_PID, (id_t)tid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
		child = task_get((pid_t)tid);
		child->filtered = parent->filtered;
	} else {
		return;
	}
	child->own_filter |= parent->own_filter;
	child->own_listener |= parent->own_listener;
	child->adopted = true;
}

static struct task *on_exec(struct task *task)
{
	unsigned long former;
	pid_t tid = task->tid;
	struct task *thread =
		ptrace(PTRACE_GETEVENTMSG, tid, 0, &former) < 0 ? NULL : task_find((pid_t)former);
	if (thread && thread != task) {
		stop_forget(task);
		task_renumber(task = thread, tid);
	}
	stack_forget();
	if (!task->in_workload && plan->head.record)
		seen_add(tid, &(struct seccomp_data){ SYS_execve, NATIVE_AUDIT_ARCH },
			 SECCOMP_RET_ALLOW, false);
	task->in_workload = true;
	task->cannot_inject = task->never_pin = false;
	task->calm = 0;
	return task;
}

void stop_handle(struct task *task, int status)
{
	int event = status >> 16, signal = WSTOPSIG(status);
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
		/* Stopped by job control: it stays so, but we hear when it is continued. */
		ptrace(PTRACE_LISTEN, task->tid, 0, 0);
		return;
	}
	bool at_call = signal == (SIGTRAP | 0x80) || event == PTRACE_EVENT_SECCOMP;
	/* A stepped call's next stop is its return, which is not worth asking the kernel about. */
	if (at_call && !event && task->entered && task->stepped && !task->injection)
		on_return(task);
	else if (at_call && task->in_workload)
		on_call_stop(task);
	else if (event == PTRACE_EVENT_EXEC)
		task = on_exec(task);
	else if (event >= PTRACE_EVENT_FORK && event <= PTRACE_EVENT_CLONE)
		on_child(task);
	resume(task, at_call || event ? 0 : signal);
}

void stop_forget(struct task *task)
{
	stack_forget();
	pinning_release(task);
	task_remove(task);
}
