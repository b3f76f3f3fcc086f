/* The threads being traced. */
#pragma once

#include "tracer/guest/registers.h"

#include <sched.h>

struct injection;

struct task {
	pid_t tid;
	bool in_workload; /* past its first execve; before that it runs the tracer's own code */
	bool is_first; /* the tracer itself started it */
	bool adopted; /* its parent's state has been copied */

	/* A task is stepped, with two stops a call, unless it is filtered and has no own filter. */
	bool stepped; /* since it was last resumed */
	bool filtered; /* carries a filter that stops it only for calls not seen before */
	bool armed; /* will count as filtered once its current call is over */
	bool own_filter;
	bool cannot_inject;
	unsigned calm; /* calls in a row that had been seen before */
	struct injection *injection;

	bool entered; /* the current call has been judged, and this is its verdict */
	uint32_t verdict;
	bool maps_code;
	bool trap_due; /* it was refused, and the SIGSYS for that needs no second judgement */
	bool blocks_trap; /* SIGSYS is unblocked until then */
	bool awaited,
		has_child; /* the result of `call` is to be looked at; it has started a task */
	struct seccomp_data call;

	cpu_set_t *own_cpus; /* set while it is pinned to the tracer's CPU */
	bool never_pin;
	unsigned quick_stops, tick_stops;
	double last_stop;

	struct task *next;
};

struct task *task_find(pid_t tid);

/* Finds the task, or adds it. */
RETURNS_NONNULL struct task *task_get(pid_t tid);

/* An execve from a thread gives that thread its leader's id. */
void task_renumber(struct task *task, pid_t tid);

void task_remove(struct task *task);

/* Calls `visit` for each other thread of the task's process. */
void task_each_sibling(const struct task *task, void (*visit)(struct task *sibling));

/* Reads up to `length` bytes of a stopped task's memory and returns how many there were. */
size_t task_read(pid_t tid, uint64_t address, void *into, size_t length);
