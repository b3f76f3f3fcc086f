/* Runs a seccomp program as the kernel does. The tracer's guest side links this too. */
#pragma once

#include "base/macros.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

/* A program that runs off its end or holds an instruction that libseccomp never emits kills. */
uint32_t bpf_run(const struct sock_filter *code, size_t length, const struct seccomp_data *call);

/* Whether a conditional jump is taken with `value` in the accumulator. */
bool bpf_jumps(const struct sock_filter *jump, uint32_t value);

/* Whether the kernel carries out a call with this verdict. */
static inline bool verdict_allows(uint32_t verdict)
{
	uint32_t kind = verdict & SECCOMP_RET_ACTION_FULL;
	return kind == SECCOMP_RET_ALLOW || kind == SECCOMP_RET_LOG;
}

/* The errno of a verdict, or -1 if it is of another kind. */
static inline int verdict_errno(uint32_t verdict)
{
	if ((verdict & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_ERRNO)
		return -1;
	return (int)(verdict & SECCOMP_RET_DATA);
}
