#include "tracer/guest/filters.h"

#include "tracer/guest/registers.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A call, with one argument that equals `value` or shares a bit with it. */
struct match {
	uint32_t arch, number;
	uint32_t index, value;
	enum {
		ALWAYS,
		EQUAL,
		ANY_BIT
	} test;
};

static void add_rule(struct buf *code, struct match match, uint32_t verdict)
{
	uint16_t test = match.test == ANY_BIT ? BPF_JSET : match.test == EQUAL ? BPF_JEQ : BPF_JGE;
	const struct sock_filter rule[] = {
		LOAD(arch),
		UNLESS_EQUAL(match.arch, 5),
		LOAD(nr),
		UNLESS_EQUAL(match.number, 3),
		LOAD(args[match.index]),
		BPF_JUMP(BPF_JMP | test | BPF_K, match.value, 0, 1),
		RETURN(verdict),
	};
	buf_add(code, rule, sizeof(rule));
}

/* What the tracer must see, or keep from itself, though the plan allows it. */
static void add_watch(struct buf *code, const struct wire_plan *head, const struct wire_note *note,
		      pid_t tracer)
{
	uint32_t arch = note->arch, number = note->number;
	if (note->role == ROLE_PRLIMIT)
		add_rule(code, (struct match){ arch, number, 0, (uint32_t)tracer, EQUAL },
			 SECCOMP_RET_ERRNO | EPERM);
	/* A recording stops for all of these anyway. */
	if (head->record)
		return;
	if (note->role == ROLE_CLONE3 || note->role == ROLE_SECCOMP || note->role == ROLE_PTRACE)
		add_rule(code, (struct match){ arch, number }, TRACE_TAG);
	if (note->role == ROLE_CLONE)
		add_rule(code, (struct match){ arch, number, 0, CLONE_UNTRACED, ANY_BIT },
			 TRACE_TAG);
	if (note->role == ROLE_PRCTL)
		add_rule(code, (struct match){ arch, number, 0, PR_SET_SECCOMP, EQUAL }, TRACE_TAG);
	if (note->role == ROLE_OPEN && head->read_only)
		add_rule(code,
			 (struct match){ arch, number, note->key_index, note->key_mask, ANY_BIT },
			 TRACE_TAG);
}

/*
 * Every refusal becomes a trap. The kernel has then dropped the call for good, whatever the tracer
 * or a later filter does, and the tracer only notes it and gives it its errno.
 *
 * The exceptions are the harmless calls that the tracer itself makes in the workload. Where the
 * plan refuses one, it becomes a stop, so that the tracer can let its own pass.
 */
static void add_plan(struct buf *code, const struct plan *plan, int line)
{
	const struct seccomp_data own[] = {
		{ SYS_execve, NATIVE_AUDIT_ARCH },
		{ SYS_write, NATIVE_AUDIT_ARCH, .args = { (unsigned)line } },
		{ SYS_seccomp, NATIVE_AUDIT_ARCH, .args = { SECCOMP_SET_MODE_FILTER } },
		{ SYS_prctl, NATIVE_AUDIT_ARCH, .args = { PR_SET_NO_NEW_PRIVS, 1 } },
	};
	for (size_t i = 0; i < COUNT(own); i++)
		if (!verdict_allows(bpf_run(plan->filter, plan->head.filter_length, &own[i])))
			add_rule(code, (struct match){ own[i].arch, (uint32_t)own[i].nr },
				 TRACE_TAG);
	for (size_t i = 0; i < plan->head.filter_length; i++) {
		struct sock_filter step = plan->filter[i];
		if (step.code == (BPF_RET | BPF_K))
			step.k = verdict_allows(step.k) ? SECCOMP_RET_ALLOW
							: SECCOMP_RET_TRAP | VERDICT_TAG;
		buf_add(code, &step, sizeof(step));
	}
}

static bool install(const struct buf *code)
{
	struct sock_fprog program = { (unsigned short)(code->length / sizeof(struct sock_filter)),
				      (struct sock_filter *)code->data };
	for (int attempt = 0; attempt < 2; attempt++) {
		if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
			    &program) == 0)
			return true;
		if (errno != EACCES || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
			break;
	}
	return false;
}

bool filters_install(const struct plan *plan, pid_t tracer, int line)
{
	/* Never freed, since that could make a call that the plan refuses. */
	static struct buf watch, refusals;
	for (size_t i = 0; i < plan->head.note_count; i++)
		add_watch(&watch, &plan->head, &plan->notes[i], tracer);
	buf_add(&watch, &(struct sock_filter)RETURN(SECCOMP_RET_ALLOW), sizeof(struct sock_filter));
	add_plan(&refusals, plan, line);
	return install(&watch) && install(&refusals);
}
