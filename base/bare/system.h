/* For guests that have no libc. Results are the kernel's own: a negative errno on failure. */
#pragma once

#include <asm/unistd.h>
#include <stddef.h>
#include <stdint.h>

long system_call(long number, const long args[6]);
#define SYS(name, ...) system_call(__NR_##name, (const long[6]){ __VA_ARGS__ })

/* Through `int 0x80`. Only x86-64 has that. */
long system_call_i386(long number, const long args[6]);

long system_fork(void);

/* Waits for one of our own children, and gives its status as wait() does. */
int system_wait(long pid);

[[noreturn]] void system_exit(int status);

/* Reads the start of a file, and ends it with a NUL. */
long system_read_file(const char *path, char *into, size_t size);

/* Called by _start. */
[[noreturn]] void bare_main(long *stack);
