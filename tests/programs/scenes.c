/* Workloads that have broken other tracers. The first argument picks one. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SELF "/proc/self/exe"
/* A rare call that fails at once, so that it stands out in a recording and does nothing. */
#define MARK(name) syscall(SYS_##name, -1L, -1L, -1L, -1L, -1L)

static void burst(long count)
{
	while (count--)
		syscall(SYS_getpid);
}

static int markers(void)
{
	MARK(fchdir);
	burst(50000);
	MARK(renameat);
	MARK(linkat);
	burst(50000);
	MARK(symlinkat);
	MARK(unlinkat);
	return 0;
}

static int helper(void)
{
	MARK(flock);
	return 7;
}

static void *exec_helper(void *unused)
{
	execl(SELF, "scenes", "helper", NULL);
	return unused;
}

static int thread_exec(void)
{
	pthread_t thread;
	burst(1000);
	pthread_create(&thread, NULL, exec_helper, NULL);
	pause();
	return 1;
}

static void *mark_in_thread(void *last)
{
	if (last)
		MARK(fdatasync);
	return NULL;
}

/* Apart, since the child runs on its parent's stack and must not touch the caller's variables. */
__attribute__((noinline)) static void child_by_vfork(int round)
{
	if (vfork() == 0) /* NOLINT: the point of this scene */
		_exit(round ? 0 : MARK(ftruncate) > 0); /* NOLINT */
}

/* The marks come in the last round, when every kind of child inherits the fast filter. */
static int children(void)
{
	for (int round = 199; round >= 0; round--) {
		pid_t pid = fork();
		if (pid == 0)
			_exit(round ? 0 : MARK(fsync) > 0);
		child_by_vfork(round);
		if (fork() == 0)
			_exit(fork() == 0 && !round ? MARK(fchmod) > 0 : 0);
		char *argv[] = { (char[]){ "scenes" }, (char[]){ "helper" }, NULL };
		argv[1] = round ? NULL : argv[1];
		posix_spawn(&pid, SELF, NULL, NULL, argv, environ);
		pthread_t thread;
		pthread_create(&thread, NULL, mark_in_thread, round ? NULL : &thread);
		pthread_join(thread, NULL);
		while (wait(NULL) > 0)
			continue;
	}
	usleep(100000);
	return 0;
}

static int daemonize(void)
{
	if (fork() == 0) {
		setsid();
		if (fork() == 0) {
			usleep(200000);
			MARK(fchmod);
		}
	}
	return 0;
}

static volatile sig_atomic_t handled[NSIG];
static sigjmp_buf recovery;

static void count_signal(int number)
{
	handled[number]++;
	if (number == SIGSEGV)
		siglongjmp(recovery, 1); /* NOLINT: leaves a fault that would repeat */
}

static int signals(void)
{
	const int numbers[] = { SIGSEGV, SIGUSR1, SIGCHLD, SIGTRAP };
	for (int i = 0; i < 4; i++)
		signal(numbers[i], count_signal);
	if (!sigsetjmp(recovery, 1))
		*(volatile int *)(long)handled[0] = 1;
	raise(SIGUSR1);
	raise(SIGTRAP);
	if (fork() == 0)
		_exit(0);
	while (wait(NULL) > 0 || errno == EINTR)
		continue;
	printf("%d %d %d %d\n", handled[SIGSEGV], handled[SIGUSR1], handled[SIGCHLD],
	       handled[SIGTRAP]);
	return 0;
}

static int server(void)
{
	signal(SIGTERM, count_signal);
	signal(SIGINT, count_signal);
	puts(isatty(0) ? "ready on a terminal" : "ready");
	fflush(stdout);
	for (int i = 0; i < 3000 && !handled[SIGTERM] && !handled[SIGINT]; i++)
		usleep(10000);
	MARK(syncfs);
	printf("stopped %d\n", handled[SIGTERM] + handled[SIGINT]);
	return 0;
}

static int job_control(void)
{
	pid_t pid = fork();
	if (pid == 0)
		_exit(syscall(SYS_nanosleep, &(struct timespec){ 0, 400000000 }, NULL) != 0);
	int stopped, continued, ended;
	usleep(100000);
	kill(pid, SIGSTOP);
	waitpid(pid, &stopped, WUNTRACED);
	usleep(500000);
	int still_there = waitpid(pid, &ended, WNOHANG) == 0;
	kill(pid, SIGCONT);
	waitpid(pid, &continued, WCONTINUED);
	ended = continued;
	if (WIFCONTINUED(continued))
		waitpid(pid, &ended, 0);
	printf("%d %d %d\n", WIFSTOPPED(stopped), still_there, ended);
	return 0;
}

static int massacre(void)
{
	for (int i = 0; i < 200; i++) {
		pid_t pid = fork();
		if (pid == 0)
			burst(1L << 40);
		usleep((unsigned)(i % 20) * 150);
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
	}
	MARK(fchmod);
	return 5;
}

static volatile int filter_ready;

static void *mark_when_filtered(void *unused)
{
	while (!filter_ready)
		burst(1);
	printf("%d\n", MARK(fsync) < 0 ? errno : 0);
	return unused;
}

/* Installs its own filter, on all threads, long after the tracer has installed the fast one. */
static int own_filter(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fsync, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fchmod, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EXDEV),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_flock, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	pthread_t thread;
	pthread_create(&thread, NULL, mark_when_filtered, NULL);
	burst(5000);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	printf("%ld\n", syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
				&(struct sock_fprog){ sizeof(code) / sizeof(*code), code }));
	filter_ready = 1;
	pthread_join(thread, NULL);
	burst(5000);
	printf("%d\n", MARK(fchmod) < 0 ? errno : 0);
	printf("%d\n", MARK(flock) < 0 ? errno : 0);
	return 0;
}

static int cpus(void)
{
	cpu_set_t set;
	int fewest = CPU_SETSIZE;
	for (int i = 0; i < 50; i++) {
		burst(20);
		sched_getaffinity(0, sizeof(set), &set);
		fewest = CPU_COUNT(&set) < fewest ? CPU_COUNT(&set) : fewest;
	}
	printf("%d\n", fewest);
	fflush(stdout);
	burst(100);
	execlp("grep", "grep", "Cpus_allowed_list", "/proc/self/status", NULL);
	return 1;
}

/* Tries every way from inside a container to the tracer, which is process 1. */
static int intrude(void)
{
	struct sockaddr_un channel = { AF_UNIX, "/.snug/io/channel" };
	int line = socket(AF_UNIX, SOCK_STREAM, 0);
	int reached = open("/proc/1/mem", O_RDWR) >= 0 || open("/proc/1/fd/3", O_WRONLY) >= 0 ||
		      ptrace(PTRACE_SEIZE, 1, 0, 0) == 0 ||
		      (line >= 0 && connect(line, (void *)&channel, sizeof(channel)) == 0);
	for (int fd = 3; fd < 64; fd++)
		reached |= write(fd, "noise", 5) > 0;
	for (int number = 1; number < 32 && getppid() == 1; number++)
		kill(1, number);
	MARK(fchmod);
	puts(reached ? "reached" : "shut out");
	return 0;
}

static int untraced_child(void)
{
	if (syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0) == 0)
		_exit(MARK(fchmod) > 0);
	wait(NULL);
	return 0;
}

static int clock_by_libc(void)
{
	struct timespec now;
	return clock_gettime(CLOCK_REALTIME, &now);
}

static int one_thread(void)
{
	pthread_t thread;
	return pthread_create(&thread, NULL, mark_in_thread, NULL) || pthread_join(thread, NULL);
}

static void *busy_thread(void *unused)
{
	burst(5000000);
	return unused;
}

static void *reading_thread(void *unused)
{
	char text[64];
	for (int i = 0; i < 300000; i++) {
		int fd = open("/etc/passwd", O_RDONLY);
		if (read(fd, text, sizeof(text)) <= 0 || close(fd) < 0)
			abort();
	}
	return unused;
}

static int four_threads(void *(*work)(void *))
{
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	puts("joined");
	return 0;
}

static int busy_threads(void)
{
	return four_threads(busy_thread);
}

static int reading_threads(void)
{
	return four_threads(reading_thread);
}

static int many_children(void)
{
	for (int i = 0; i < 10000; i++) {
		if (fork() == 0)
			_exit(0);
		wait(NULL);
	}
	return 0;
}

static int int80(void)
{
	long result = 0;
#if defined(__x86_64__)
	/* getpid there, and writev here. */
	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "a"(20L)
			 : "r8", "r9", "r10", "r11", "memory");
#endif
	return result != getpid();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*play)(void);
	} scenes[] = {
		{ "markers", markers },
		{ "helper", helper },
		{ "thread-exec", thread_exec },
		{ "children", children },
		{ "daemon", daemonize },
		{ "signals", signals },
		{ "server", server },
		{ "job-control", job_control },
		{ "massacre", massacre },
		{ "own-filter", own_filter },
		{ "cpus", cpus },
		{ "intrude", intrude },
		{ "untraced", untraced_child },
		{ "clock", clock_by_libc },
		{ "thread", one_thread },
		{ "busy-threads", busy_threads },
		{ "reading-threads", reading_threads },
		{ "many-children", many_children },
		{ "int80", int80 },
	};
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++)
		if (strcmp(argv[1], scenes[i].name) == 0)
			return scenes[i].play();
	return argc > 1;
}
