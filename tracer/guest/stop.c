#include "tracer/guest/stop.h"

#include "base/clock.h"
#include "tracer/guest/code.h"
#include "tracer/guest/cpu_pinning.h"
#include "tracer/guest/filters.h"
#include "tracer/guest/inject.h"
#include "tracer/guest/program.h"
#include "tracer/guest/refusal.h"
#include "tracer/guest/seen.h"
#include "tracer/guest/stack.h"

#include <errno.h>
#include <linux/netlink.h>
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
#define SENT_BY_SECCOMP 1 /* SYS_SECCOMP */
#define UNTRACED_CHILD "the workload started a child with clone3 and CLONE_UNTRACED"

static const struct plan *plan;
static double started, first_needless;
static uint64_t needless_stops;
/* A listener of the workload's own outranks the tracer's stops, and can let the call go on. */
static bool has_listener;

void stop_init(const struct plan *given)
{
	plan = given;
	started = clock_now();
	if (!plan->head.record)
		stack_never_reuse();
}

static bool is_stepped(const struct task *task)
{
	return task->in_workload &&
	       (has_listener || (plan->head.record && (!task->filtered || task->own_filter)));
}

static void resume(struct task *task, int signal)
{
	task->stepped = is_stepped(task);
	ptrace(task->stepped || task->injection || task->awaited ? PTRACE_SYSCALL : PTRACE_CONT,
	       task->tid, 0, signal);
}

/* An errno from the workload's own filter outranks our stop, and only stepping sees such calls. */
static void step_from_now(struct task *task)
{
	if (!task->stepped)
		ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
	task->own_filter = true;
}

static void note_own_filter(struct task *task, uint64_t flags)
{
	task->own_filter = true;
	has_listener |= (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0;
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

/* Does what a call's role asks for. Returns whether it is a look-up for nscd or for auditing. */
static bool play_role(struct task *task, const struct seccomp_data *call,
		      const struct wire_note *note)
{
	uint32_t first = (uint32_t)call->args[0], second = (uint32_t)call->args[1];
	if (note->role == ROLE_CLONE && (first & CLONE_UNTRACED))
		registers_set_first(task->tid, call->arch, first & ~(uint32_t)CLONE_UNTRACED);
	if (note->role == ROLE_CLONE || note->role == ROLE_CLONE3 || note->role == ROLE_AFFINITY)
		pinning_release_all();
	if (note->role == ROLE_OPEN)
		note_open(task, call->args[note->key_index - 1]);
	if (note->role == ROLE_SECCOMP && first == SECCOMP_SET_MODE_FILTER)
		note_own_filter(task, second);
	if (note->role == ROLE_PRCTL && first == PR_SET_SECCOMP)
		note_own_filter(task, 0);
	if (note->role == ROLE_EXEC && !task->is_first)
		code_note_start();
	if (note->role == ROLE_MAP)
		code_note_mapping(task->tid, call);
	if (note->role == ROLE_SOCKET && first == AF_NETLINK)
		return call->args[2] == NETLINK_AUDIT &&
		       verdict_errno(task->verdict) == EPROTONOSUPPORT;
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

/* Looks out for what an allowed call would take out of the tracer's sight. */
static void watch(struct task *task, const struct seccomp_data *call, const struct wire_note *note)
{
	uint64_t first = call->args[0], flags = 0;
	if (note->role == ROLE_PTRACE && !plan->head.record &&
	    (first == PTRACE_TRACEME || first == PTRACE_ATTACH || first == PTRACE_SEIZE))
		channel_report_unseen(
			"the workload traces a process itself, which fails while snug traces it");
	/* The flags can still change, so the result is checked too. */
	if (note->role == ROLE_CLONE3 && task_read(task->tid, first, &flags, sizeof(flags)) &&
	    (flags & CLONE_UNTRACED))
		channel_report_unseen(UNTRACED_CHILD);
	task->awaited = note->role == ROLE_CLONE3 ||
			(note->role == ROLE_OPEN && plan->head.read_only && !plan->head.record &&
			 (call->args[note->key_index] & note->key_mask));
	task->has_child = false;
	if (task->awaited)
		task->call = *call;
}

static void check_result(struct task *task, int64_t result)
{
	task->awaited = false;
	if (seen_note(&task->call)->role == ROLE_OPEN) {
		if (result == -EROFS)
			seen_add(task->tid, &task->call, SECCOMP_RET_ERRNO | EROFS, false);
	} else if (result > 0 && !task->has_child) {
		channel_report_unseen(UNTRACED_CHILD);
	}
}

static bool plan_allows(const struct seccomp_data *call)
{
	return verdict_allows(bpf_run(plan->filter, plan->head.filter_length, call));
}

/* Gives a call its verdict and notes it. Returns whether it was new. */
static bool judge(struct task *task, const struct seccomp_data *call)
{
	task->verdict = bpf_run(plan->filter, plan->head.filter_length, call);
	if (call->nr == -1 && plan->head.record)
		task->verdict = SECCOMP_RET_ERRNO | ENOSYS;
	bool look_up = play_role(task, call, seen_note(call));
	if (verdict_allows(task->verdict))
		watch(task, call, seen_note(call));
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
	bool ready = plan->head.record && !has_listener && task->calm >= CALM_CALLS &&
		     task->adopted && !task->own_filter && !task->armed && !task->cannot_inject &&
		     call->arch == NATIVE_AUDIT_ARCH && call->nr != SYS_restart_syscall;
	if (ready || call->arch != NATIVE_AUDIT_ARCH)
		stack_never_reuse();
	if (ready && inject_begin(task))
		return;
	task->maps_code = ((call->nr == SYS_mmap || call->nr == SYS_mprotect) &&
			   (call->args[2] & PROT_EXEC)) ||
			  (call->nr == SYS_prctl && call->args[0] == PR_SET_DUMPABLE);
	task->entered = true;
	task->calm = judge(task, call) ? 0 : task->calm + 1;

	if (verdict_allows(task->verdict))
		return;
	refusal_expect_trap(task);
	/* The kernel refuses all others. A skipped call is number -1, which it traps too. */
	if (plan_allows(call))
		refusal_apply(task);
}

/* Returns the signal to deliver. */
static int on_sigsys(struct task *task)
{
	siginfo_t signal = {};
	struct __ptrace_syscall_info info = {};
	ptrace(PTRACE_GETSIGINFO, task->tid, 0, &signal);
	bool ours = signal.si_code == SENT_BY_SECCOMP && signal.si_errno == VERDICT_TAG;
	bool due = refusal_take_trap(task);
	/* Not only ours: while another SIGSYS is pending, a trap adds none. */
	if (!due) {
		ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info), &info);
		struct seccomp_data call = { 0, ours ? signal.si_arch : info.arch,
					     info.instruction_pointer };
		registers_trapped_call(task->tid, &call);
		if ((call.nr == -1 && !ours) || plan_allows(&call))
			return SIGSYS;
		judge(task, &call);
	}
	if (due && signal.si_code != SENT_BY_SECCOMP)
		refusal_apply(task);
	return ours ? refusal_answer_trap(task, &signal) : SIGSYS;
}

static void on_filter_stop(struct task *task, const struct seccomp_data *call, uint32_t data)
{
	refusal_take_trap(task);
	if (!task->entered && !judge(task, call) && verdict_allows(task->verdict))
		note_needless_stop(call);
	/* The workload's own filter asked for a tracer, and untraced it would have none. */
	if (task->own_filter && data != VERDICT_TAG)
		task->verdict = SECCOMP_RET_ERRNO | ENOSYS;
	if (!verdict_allows(task->verdict))
		refusal_apply(task);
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
	struct __ptrace_syscall_info info = {};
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
		on_filter_stop(task, &call, info.seccomp.ret_data);
	} else if (info.op == PTRACE_SYSCALL_INFO_EXIT) {
		if (task->awaited)
			check_result(task, info.exit.rval);
		on_return(task);
	}
}

/* The child may have been running for a while already, stepped, or even be gone. */
static void on_child(struct task *parent)
{
	unsigned long tid;
	siginfo_t unused;
	parent->has_child = true;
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
	program_note_start(tid);
	if (plan->head.record)
		code_note_program(tid);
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
	if (at_call && !event && task->entered && task->stepped && !task->injection &&
	    !task->awaited)
		on_return(task);
	else if (at_call && task->in_workload)
		on_call_stop(task);
	else if (event == PTRACE_EVENT_EXEC)
		task = on_exec(task);
	else if (event >= PTRACE_EVENT_FORK && event <= PTRACE_EVENT_CLONE)
		on_child(task);
	else if (!event && signal == SIGSYS && task->in_workload)
		signal = on_sigsys(task);
	resume(task, at_call || event ? 0 : signal);
}

void stop_forget(struct task *task)
{
	stack_forget();
	pinning_release(task);
	task_remove(task);
}
