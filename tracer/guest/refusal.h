/* Giving a refused call the effect that its verdict, `task->verdict`, would have had. */
#pragma once

#include "tracer/guest/task.h"

#include <signal.h>

/* At the call's entry, or at a filter's stop. */
void refusal_apply(struct task *task);

/* At the entry of a call that the kernel will trap. */
void refusal_expect_trap(struct task *task);

/* At any SIGSYS, and at a filter's stop: returns whether a trap was expected, and ends that. */
bool refusal_take_trap(struct task *task);

/* At the trap's SIGSYS. Returns the signal to deliver, or 0. */
int refusal_answer_trap(struct task *task, siginfo_t *trap);

/* Whether a verdict has killed this process, which the kernel would show as SIGSYS. */
bool refusal_killed(pid_t pid);
