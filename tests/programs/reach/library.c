/* A library or a module. USED is the syscall that its first function makes. */
#include <sys/syscall.h>
#include <unistd.h>

#ifndef USED
#define USED SYS_mq_notify
#endif

void library_used(void);
void library_unused(void);

void library_used(void)
{
	syscall(USED, -1, 0, 0);
}

void library_unused(void)
{
	syscall(SYS_msgctl, -1, 0, 0);
}
