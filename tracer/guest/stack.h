/* Where in its code a stopped task is. Whatever cannot be found out is left out. */
#pragma once

#include "base/buf.h"
#include "tracer/guest/registers.h"

/* Appends the program and then each frame, all ending with a NUL. `ip` may be 0 for no frames. */
void stack_describe(pid_t tid, uint64_t ip, struct buf *out);

/* A task's code may have changed, or its id be free again. */
void stack_forget(void);

/* From now on code can change without the tracer seeing it. */
void stack_never_reuse(void);

enum nscd {
	NSCD_NO,
	NSCD_LIKELY,
	NSCD_SURELY
};

/* Whether the socket() that a task is making is libc's attempt to reach the name service cache. */
enum nscd stack_is_nscd(pid_t tid, uint64_t ip, bool nonblocking);
