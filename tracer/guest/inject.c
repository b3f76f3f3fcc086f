#include "tracer/guest/inject.h"

#include "base/alloc.h"
#include "tracer/guest/seen.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* The program gets a mapping of its own: below a goroutine's stack there is no room to spare. */
struct payload {
	struct sock_fprog header;
	struct sock_filter code[BPF_MAXINSNS];
};

enum step {
	STEP_MAP,
	STEP_INSTALL,
	STEP_DROP_PRIVILEGES,
	STEP_INSTALL_AGAIN,
	STEP_UNMAP
};

struct injection {
	enum step step;
	struct user_regs_struct entry;
	uint64_t signal_mask;
	uint64_t address;
};

static void perform(struct task *task, enum step step)
{
	struct injection *job = task->injection;
	/* All threads at once, so that a later TSYNC of the workload's own finds them alike. */
	const uint64_t flags = SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	const struct {
		long number;
		uint64_t args[6];
	} calls[] = {
		[STEP_MAP] = { SYS_mmap,
			       { 0, sizeof(struct payload), PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX } },
		[STEP_INSTALL] = { SYS_seccomp, { SECCOMP_SET_MODE_FILTER, flags, job->address } },
		[STEP_DROP_PRIVILEGES] = { SYS_prctl, { PR_SET_NO_NEW_PRIVS, 1 } },
		[STEP_INSTALL_AGAIN] = { SYS_seccomp,
					 { SECCOMP_SET_MODE_FILTER, flags, job->address } },
		[STEP_UNMAP] = { SYS_munmap, { job->address, sizeof(struct payload) } },
	};
	job->step = step;
	registers_divert(task->tid, &job->entry, step == STEP_MAP, calls[step].number,
			 calls[step].args);
}

bool inject_begin(struct task *task)
{
	AUTO(free) struct injection *job = xcalloc(1, sizeof(*job));
	const uint64_t all = UINT64_MAX;
	/* One try for each program; no handler may run on registers that are not the task's own. */
	task->cannot_inject = true;
	if (!registers_get(task->tid, &job->entry) ||
	    ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(all), &job->signal_mask) < 0 ||
	    ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(all), &all) < 0)
		return false;
	task->injection = MOVE(job);
	perform(task, STEP_MAP);
	return true;
}

/* Word by word, which unlike process_vm_writev() also reaches a task that changed its user. */
static bool write_payload(pid_t tid, uint64_t address)
{
	static struct payload payload;
	payload.header.len = (unsigned short)seen_filter(payload.code);
	payload.header.filter = (void *)(address + offsetof(struct payload, code));
	size_t size = offsetof(struct payload, code) + payload.header.len * sizeof(*payload.code);
	for (size_t at = 0; at < size; at += sizeof(long)) {
		long word;
		memcpy(&word, (char *)&payload + at, sizeof(word));
		if (ptrace(PTRACE_POKEDATA, tid, address + at, word) < 0)
			return false;
	}
	return true;
}

static void arm(struct task *task)
{
	task->armed = true;
}

static void finish(struct task *task)
{
	struct injection *job = MOVE(task->injection);
	registers_replay(task->tid, &job->entry);
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(job->signal_mask), &job->signal_mask);
	free(job);
}

void inject_continue(struct task *task, int64_t result)
{
	struct injection *job = task->injection;
	if (job->step == STEP_UNMAP || (job->step == STEP_MAP && result < 0)) {
		finish(task);
	} else if (job->step == STEP_MAP) {
		job->address = (uint64_t)result;
		perform(task, write_payload(task->tid, job->address) ? STEP_INSTALL : STEP_UNMAP);
	} else if (job->step == STEP_INSTALL && result == -EACCES) {
		perform(task, STEP_DROP_PRIVILEGES);
	} else if (job->step == STEP_DROP_PRIVILEGES) {
		perform(task, STEP_INSTALL_AGAIN);
	} else {
		task->filtered = result == 0;
		if (task->filtered)
			task_each_sibling(task, arm);
		perform(task, STEP_UNMAP);
	}
}
