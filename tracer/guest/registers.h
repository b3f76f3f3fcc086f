/* All that depends on the processor: reading and changing a stopped task's call. */
#pragma once

#include "base/macros.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/types.h>
#include <sys/user.h>

#if defined(__x86_64__)
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64
#else
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_AARCH64
#endif

/* A 32-bit task's registers come in another layout, which these leave unread. */
bool registers_get(pid_t tid, struct user_regs_struct *out);

/* At the SIGSYS of a trapped call of `call->arch`: fills in its number and arguments. */
void registers_trapped_call(pid_t tid, struct seccomp_data *call);

/* At the entry of a call, or at its SIGSYS: makes the kernel skip it and return `result`. */
void registers_skip_call(pid_t tid, long result);

/* At the entry of a call: changes its first argument. */
void registers_set_first(pid_t tid, uint32_t arch, uint64_t value);

/*
 * Makes a task perform another native call. `entry` are its registers at the entry of a call of
 * its own, where it is now if `at_entry`; otherwise it is at the exit of one that we gave it.
 */
void registers_divert(pid_t tid, const struct user_regs_struct *entry, bool at_entry, long number,
		      const uint64_t args[6]);

/* At the exit of a call that we gave it: sends the task back to make its own. */
void registers_replay(pid_t tid, const struct user_regs_struct *entry);

/* By libunwind's register number; false for one that we do not have. */
bool registers_for_unwinder(const struct user_regs_struct *registers, int number, uint64_t *out);
