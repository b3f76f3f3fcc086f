#include "base/bare/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#if defined(__x86_64__)

__asm__(".text\n.globl _start\n_start:\n"
	"xor %ebp, %ebp\nmov %rsp, %rdi\nand $-16, %rsp\ncall bare_main");

long system_call(long number, const long args[6])
{
	register long r10 __asm__("r10") = args[3], r8 __asm__("r8") = args[4],
			  r9 __asm__("r9") = args[5];
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(args[0]), "S"(args[1]), "d"(args[2]), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

long system_call_i386(long number, const long args[6])
{
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(args[0]), "c"(args[1]), "d"(args[2]), "S"(args[3]), "D"(args[4])
			 : "r8", "r9", "r10", "r11", "memory");
	return (int)number;
}

#else

__asm__(".text\n.globl _start\n_start:\nmov x29, #0\nmov x0, sp\nbl bare_main");

long system_call(long number, const long args[6])
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = args[0],
			 x1 __asm__("x1") = args[1], x2 __asm__("x2") = args[2],
			 x3 __asm__("x3") = args[3], x4 __asm__("x4") = args[4],
			 x5 __asm__("x5") = args[5];
	__asm__ volatile("svc #0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

long system_call_i386(long number, const long args[6])
{
	(void)number, (void)args;
	return -ENOSYS;
}

#endif

long system_fork(void)
{
	return SYS(clone, SIGCHLD);
}

int system_wait(long pid)
{
	int status = 0;
	while (SYS(wait4, pid, (long)&status) == -EINTR)
		continue;
	return status;
}

void system_exit(int status)
{
	SYS(exit_group, status);
	SYS(exit, status);
	__builtin_trap();
}

long system_read_file(const char *path, char *into, size_t size)
{
	long fd = SYS(openat, AT_FDCWD, (long)path, O_RDONLY | O_NONBLOCK), done = 0, count = fd;
	while (count >= 0 &&
	       (count = SYS(read, fd, (long)(into + done), (long)size - 1 - done)) > 0)
		done += count;
	if (fd >= 0)
		SYS(close, fd);
	into[done] = '\0';
	return count < 0 ? count : done;
}

/* The compiler may call this to clear an array. */
void *memset(void *start, int byte, size_t length);
void *memset(void *start, int byte, size_t length)
{
	for (volatile char *at = start; length--; at++)
		*at = (char)byte;
	return start;
}
