#include "tracer/guest/refusal.h"

#include "profile/seccomp/bpf.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRAP_BIT (UINT64_C(1) << (SIGSYS - 1))

static pid_t last_killed;

bool refusal_killed(pid_t pid)
{
	return pid == last_killed;
}

void refusal_apply(struct task *task)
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

/* Returns whether it was blocked before. */
static bool block_trap(pid_t tid, bool blocked)
{
	uint64_t before = 0;
	ptrace(PTRACE_GETSIGMASK, tid, sizeof(before), &before);
	uint64_t after = blocked ? before | TRAP_BIT : before & ~TRAP_BIT;
	if (after != before)
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(after), &after);
	return before & TRAP_BIT;
}

/* To deliver a trap that is blocked, the kernel would drop the workload's handler. */
void refusal_expect_trap(struct task *task)
{
	task->trap_due = true;
	task->blocks_trap = block_trap(task->tid, false);
}

bool refusal_take_trap(struct task *task)
{
	bool due = task->trap_due;
	if (task->blocks_trap)
		block_trap(task->tid, true);
	task->trap_due = task->blocks_trap = false;
	return due;
}

int refusal_answer_trap(struct task *task, siginfo_t *trap)
{
	if ((task->verdict & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_TRAP) {
		refusal_apply(task);
		return 0;
	}
	trap->si_errno = (int)(task->verdict & SECCOMP_RET_DATA);
	ptrace(PTRACE_SETSIGINFO, task->tid, 0, trap);
	return SIGSYS;
}
