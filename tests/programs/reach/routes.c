/* With no argument it does nothing. With one, it comes to a syscall by every route that C has. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define APART __attribute__((noinline))

void library_used(void);

static APART void by_table(void)
{
	flock(-1, 0);
}

static APART void by_handler(int signal)
{
	syscall(SYS_tee, -signal, -1, 0, 0);
}

static APART void at_exit(void)
{
	syscall(SYS_syncfs, -1);
}

static APART void *by_thread(void *result)
{
	syscall(SYS_readahead, -1, 0, 0);
	return result;
}

static APART long inner_wrapper(int first, long number)
{
	return syscall(number, first, 0, 0, 0) + 1;
}

static APART long outer_wrapper(long number)
{
	getppid();
	return inner_wrapper(-1, number) + 1;
}

static APART void by_switch(int choice)
{
	long number = SYS_getsid;
	switch (choice) {
	case 1:
		getgid();
		number = SYS_ioprio_get;
		break;
	case 2:
		getegid();
		number = SYS_timer_delete;
		break;
	case 3:
		geteuid();
		number = SYS_mq_unlink;
		break;
	case 4:
		getuid();
		number = SYS_shmdt;
		break;
	case 5:
		getpid();
		number = SYS_io_destroy;
		break;
	default:
		break;
	}
	syscall(number, -1, 0);
}

void (*volatile table[])(void) = { by_table };

int main(int argc, char **argv)
{
	(void)argv;
	if (argc < 2)
		return 0;
	table[0]();
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = by_handler }, NULL);
	raise(SIGUSR1);
	atexit(at_exit);
	pthread_t thread;
	pthread_create(&thread, NULL, by_thread, NULL);
	/* With a thread alive, libc has each of them change its ids. */
	if (setregid(getgid(), getgid()) < 0)
		return 1;
	pthread_join(thread, NULL);
	outer_wrapper(SYS_fanotify_mark);
	outer_wrapper(SYS_inotify_rm_watch);
	for (int i = argc - 2; i < argc + 4; i++) {
		by_switch(i);
		syscall(i == argc ? SYS_munlockall : SYS_vmsplice, -1, 0, 0, 0);
	}
	ioctl(-1, TIOCGETD, 0);
#ifdef DYNAMIC
	library_used();
	int (*found)(void *, size_t, unsigned char *) =
		(int (*)(void *, size_t, unsigned char *))dlsym(RTLD_DEFAULT, "mincore");
	found(NULL, 0, NULL);
#endif
	return 0;
}
