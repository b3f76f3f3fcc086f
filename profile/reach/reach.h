/* A program's reach: every syscall that its code, its loader and its libraries can make. */
#pragma once

#include "profile/usage.h"

/* Zero reaches nothing. */
struct reach {
	/*
	 * Each has its program, and as its stack a chain of calls that leads to it. One whose
	 * deciding argument is 0 stands for the call with an argument that is not known.
	 */
	struct usage calls;
	struct strv unbounded; /* why there may be more; sorted */
	bool compat; /* a program is 32-bit code */
};

void reach_add_cause(struct reach *reach, const char *format, ...) PRINTF_LIKE(2, 3);
void reach_merge(struct reach *reach, const struct reach *more);

/* Code that makes a call which it does not show, as a packed program does, has no bound. */
void reach_check(struct reach *reach, const struct usage *seen);

void reach_free(struct reach *reach);
AUTO_VALUE(struct reach, reach_free)
