#include "tracer/guest/registers.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

/* Failures are ignored throughout: they mean that the task was killed, which wait() will tell. */

bool registers_get(pid_t tid, struct user_regs_struct *out)
{
	struct iovec area = { out, sizeof(*out) };
	return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &area) == 0 &&
	       area.iov_len == sizeof(*out);
}

static void registers_set(pid_t tid, struct user_regs_struct registers)
{
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS,
	       &(struct iovec){ &registers, sizeof(registers) });
}

#if defined(__x86_64__)

#define CALL_INSTRUCTION_SIZE 2
#define NO_CALL (~0ULL)
#define POKE(tid, name, value) \
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, name), value)

void registers_trapped_call(pid_t tid, struct seccomp_data *call)
{
	/* Unlike a register set, this has the tracer's own layout whatever the task's. */
	struct user_regs_struct r = { .orig_rax = NO_CALL };
	ptrace(PTRACE_GETREGS, tid, 0, &r);
	const uint64_t wide[] = { r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9 };
	const uint64_t narrow[] = { r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp };
	call->nr = (int)r.orig_rax;
	for (size_t i = 0; i < COUNT(wide); i++)
		call->args[i] = call->arch == NATIVE_AUDIT_ARCH ? wide[i] : (uint32_t)narrow[i];
}

void registers_skip_call(pid_t tid, long result)
{
	POKE(tid, orig_rax, NO_CALL);
	POKE(tid, rax, result);
}

void registers_set_first(pid_t tid, uint32_t arch, uint64_t value)
{
	if (arch == NATIVE_AUDIT_ARCH)
		POKE(tid, rdi, value);
	else
		POKE(tid, rbx, value);
}

void registers_divert(pid_t tid, const struct user_regs_struct *entry, bool at_entry, long number,
		      const uint64_t args[6])
{
	struct user_regs_struct next = *entry;
	unsigned long long *slots[] = { &next.rdi, &next.rsi, &next.rdx,
					&next.r10, &next.r8,  &next.r9 };
	for (size_t i = 0; i < COUNT(slots); i++)
		*slots[i] = args[i];
	next.orig_rax = at_entry ? (unsigned long long)number : NO_CALL;
	if (!at_entry) {
		next.rax = (unsigned long long)number;
		next.rip -= CALL_INSTRUCTION_SIZE;
	}
	registers_set(tid, next);
}

void registers_replay(pid_t tid, const struct user_regs_struct *entry)
{
	struct user_regs_struct next = *entry;
	next.rax = entry->orig_rax;
	next.orig_rax = NO_CALL;
	next.rip -= CALL_INSTRUCTION_SIZE;
	registers_set(tid, next);
}

bool registers_for_unwinder(const struct user_regs_struct *r, int number, uint64_t *out)
{
	const uint64_t in_dwarf_order[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
					    r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
					    r->r12, r->r13, r->r14, r->r15, r->rip };
	if ((size_t)number >= COUNT(in_dwarf_order))
		return false;
	*out = in_dwarf_order[number];
	return true;
}

#else

#define CALL_INSTRUCTION_SIZE 4

static void set_number(pid_t tid, int number)
{
	ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL,
	       &(struct iovec){ &number, sizeof(number) });
}

/* The first register leads the set in both the 64-bit and the 32-bit layout. */
static void set_first(pid_t tid, uint64_t value)
{
	struct user_regs_struct registers;
	struct iovec area = { &registers, sizeof(registers) };
	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &area) < 0)
		return;
	memcpy(&registers, &value, area.iov_len == sizeof(registers) ? 8 : 4);
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &area);
}

void registers_trapped_call(pid_t tid, struct seccomp_data *call)
{
	union {
		struct user_regs_struct wide;
		uint32_t narrow[8];
	} r = {};
	struct iovec area = { &r, sizeof(r) };
	ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &area);
	bool wide = area.iov_len == sizeof(r.wide);
	call->nr = wide ? (int)r.wide.regs[8] : (int)r.narrow[7];
	for (size_t i = 0; i < COUNT(call->args); i++)
		call->args[i] = wide ? r.wide.regs[i] : r.narrow[i];
}

void registers_skip_call(pid_t tid, long result)
{
	set_number(tid, -1);
	set_first(tid, (uint64_t)result);
}

void registers_set_first(pid_t tid, uint32_t arch, uint64_t value)
{
	(void)arch;
	set_first(tid, value);
}

void registers_divert(pid_t tid, const struct user_regs_struct *entry, bool at_entry, long number,
		      const uint64_t args[6])
{
	struct user_regs_struct next = *entry;
	memcpy(next.regs, args, 6 * sizeof(*args));
	next.regs[8] = (uint64_t)number;
	next.pc -= at_entry ? 0 : CALL_INSTRUCTION_SIZE;
	registers_set(tid, next);
	set_number(tid, at_entry ? (int)number : -1);
}

void registers_replay(pid_t tid, const struct user_regs_struct *entry)
{
	struct user_regs_struct next = *entry;
	next.pc -= CALL_INSTRUCTION_SIZE;
	registers_set(tid, next);
	set_number(tid, -1);
}

bool registers_for_unwinder(const struct user_regs_struct *r, int number, uint64_t *out)
{
	if (number < 0 || number > 32)
		return false;
	*out = number < 31 ? r->regs[number] : number == 31 ? r->sp : r->pc;
	return true;
}

#endif
