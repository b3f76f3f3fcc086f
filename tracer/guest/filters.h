/* The filters that a workload starts under. */
#pragma once

#include "tracer/guest/channel.h"

/* In the verdicts of the tracer's own filters, to tell them from a workload's. */
#define VERDICT_TAG 0x5347
#define TRACE_TAG (SECCOMP_RET_TRACE | VERDICT_TAG)

#define LOAD(field) \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)offsetof(struct seccomp_data, field))
#define UNLESS_EQUAL(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(value), 0, skip)
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)

/*
 * For the child that is about to become the workload. `line` is where it will
 * complain if it cannot. Sets errno on failure.
 */
bool filters_install(const struct plan *plan, pid_t tracer, int line);
