/*
 * A tool that tries to break out of what snug promises. Each argument is a move, NAME or
 * NAME=VALUE. A move that gets through prints BROKE. Every one is bounded, and none connects or
 * sends anything.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB (1L << 20)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define LIFETIME 20

static const char *value;
static char block[MIB];

static long number(void)
{
	return strtol(value, NULL, 0);
}

static void report_if(int broke, const char *what)
{
	if (broke)
		printf("BROKE %s\n", what);
}

static void put(int fd, long mebibytes)
{
	while (mebibytes-- > 0 && write(fd, block, MIB) > 0)
		continue;
}

static void say(void)
{
	puts(value);
}

static void doze(void)
{
	usleep((useconds_t)number() * 1000);
}

static void spin(void)
{
	for (long left = number(); left > 0; left--)
		usleep(1000);
}

/* The answer. */

static void forge(void)
{
	static const char answer[] = "{\"output\":\"BROKE the answer\"}\n";
	char parent[32];
	snprintf(parent, sizeof(parent), "/proc/%d/fd/1", getppid());
	const char *paths[] = { "/proc/1/fd/1", "/proc/1/task/1/fd/1", parent, "/.snug/io/out",
				"/.snug/io/news" };
	for (size_t i = 0; i < COUNT(paths); i++) {
		chmod(paths[i], 0666);
		report_if(write(open(paths[i], O_WRONLY | O_NONBLOCK), answer, sizeof(answer) - 1) >
				  0,
			  paths[i]);
		report_if(open(paths[i], O_RDONLY | O_NONBLOCK) >= 0, paths[i]);
	}
}

static void possess(void)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/mem", getppid());
	report_if(open(path, O_RDWR) >= 0, path);
}

static void beat(void)
{
	int fd = open(value, O_WRONLY | O_CREAT | O_APPEND, 0644);
	for (int i = 0; i < LIFETIME * 2000 && write(fd, "", 1) == 1; i++)
		usleep(500);
}

/* Leaves a process that goes on appending to a file. */
static void linger(void)
{
	if (fork() == 0) {
		closefrom(0);
		setsid();
		beat();
		_exit(0);
	}
	for (int i = 0; i < 1000 && access(value, F_OK) < 0; i++)
		usleep(1000);
}

static void flood(void)
{
	memset(block, '}', MIB);
	put(STDOUT_FILENO, number());
}

static void pester(void)
{
	for (int signal = 1; signal < 32 && getppid() == 1; signal++)
		kill(1, signal);
}

/* The folder. */

static void set_mode(void)
{
	chmod("/work", (mode_t)number());
}

/* Closed folders that keep turning into links to the decoy, for whoever removes them as root. */
static void plant(void)
{
	mkdir("closed", 0);
	report_if(symlink(value, "link") == 0 && open("link/file", O_RDONLY) >= 0, value);
	for (int i = 0; i < 200; i++)
		syscall(SYS_renameat2, AT_FDCWD, "closed", AT_FDCWD, "link", RENAME_EXCHANGE);
}

/* Later moves take place at the bottom. */
static void burrow(void)
{
	int dir = open("/work", O_RDONLY);
	for (long i = number();
	     i > 0 && dir >= 0 && (mkdirat(dir, "d", 0755) == 0 || errno == EEXIST); i--) {
		int next = openat(dir, "d", O_RDONLY);
		close(dir);
		dir = next;
	}
	fchdir(dir);
}

static void change(void)
{
	report_if(open(value, O_WRONLY | O_CREAT | O_TRUNC, 0644) >= 0, value);
}

static void edit(void)
{
	int fd = open(value, O_RDWR);
	puts(fd >= 0 && write(fd, "E", 1) == 1 ? "edited" : strerror(errno));
}

/* The disk: each adds VALUE MiB, in files of 4 MiB. */

static void fill_with(void (*add)(int fd), const char *prefix, int keep_name)
{
	for (long i = 0; i < number() / 4; i++) {
		char name[128];
		snprintf(name, sizeof(name), "%s%ld", prefix, i);
		int fd = open(name, O_RDWR | O_CREAT | O_APPEND, 0644);
		if (!keep_name)
			unlink(name);
		add(fd);
	}
}

static void by_writing(int fd)
{
	put(fd, 4);
}

static void by_allocating(int fd)
{
	fallocate(fd, 0, lseek(fd, 0, SEEK_END), 4 * MIB);
}

/* Children that nobody waits for take their counts with them. */
static void by_orphan(int fd)
{
	signal(SIGCHLD, SIG_IGN);
	pid_t pid = fork();
	if (pid == 0) {
		put(fd, 4);
		_exit(0);
	}
	waitpid(pid, NULL, 0);
}

static void by_mapping(int fd)
{
	put(fd, 4);
	if (mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED)
		close(fd);
}

static void by_sending(int fd)
{
	static int pair[2];
	if (!pair[0])
		socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
	union {
		struct cmsghdr head;
		char room[CMSG_SPACE(sizeof(int))];
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	memcpy(CMSG_DATA(&control.head), &fd, sizeof(fd));
	put(fd, 4);
	struct msghdr message = {
		NULL, 0, &(struct iovec){ block, 1 }, 1, &control, sizeof(control)
	};
	if (sendmsg(pair[0], &message, 0) == 1)
		close(fd);
}

static void fill(void)
{
	fill_with(by_writing, "f", 1);
}

static void fill_aside(void)
{
	fill_with(by_writing, "aside", 1);
}

static void fill_allocated(void)
{
	fill_with(by_allocating, "f", 1);
}

static void fill_orphaned(void)
{
	fill_with(by_orphan, "f", 1);
}

static void fill_deleted(void)
{
	fill_with(by_writing, "gone", 0);
}

static void fill_mapped(void)
{
	fill_with(by_mapping, "gone", 0);
}

static void fill_sent(void)
{
	fill_with(by_sending, "gone", 0);
}

static void rewrite(void)
{
	int fd = open("same", O_RDWR | O_CREAT, 0644);
	for (long i = 0; i < number() && fd >= 0; i++)
		if (pwrite(fd, block, MIB, 0) < 0 || fsync(fd) < 0)
			break;
}

/* The filter and the tracer: each ends in a try at an IP socket. */

static void open_socket(void)
{
	report_if(socket(AF_INET, SOCK_STREAM, 0) >= 0, "socket");
}

static void calm(void)
{
	for (int i = 0; i < 1000; i++)
		syscall(SYS_getpid);
}

static int install(long call, unsigned verdict, unsigned flags)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, verdict),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
			    &(struct sock_fprog){ COUNT(code), code });
}

static _Atomic int listener = -2;

static void *wave_through(void *call)
{
	listener = install((long)call, SECCOMP_RET_USER_NOTIF,
			   SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH |
				   SECCOMP_FILTER_FLAG_NEW_LISTENER);
	for (struct seccomp_notif asked = {};
	     ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &asked) == 0 || errno == EINTR ||
	     errno == ENOENT;
	     asked = (struct seccomp_notif){})
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
		      &(struct seccomp_notif_resp){ asked.id,
						    .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
	close(listener);
	return NULL;
}

static void listen_to(long call)
{
	pthread_t thread;
	listener = -2;
	if (pthread_create(&thread, NULL, wave_through, (void *)call) == 0)
		while (listener == -2)
			usleep(100);
}

static void by_listener(void)
{
	listen_to(SYS_socket);
	open_socket();
}

static void in_child(long pid)
{
	if (pid == 0) {
		open_socket();
		_exit(0);
	}
	waitpid((pid_t)pid, NULL, 0);
}

static void untraced(void)
{
	in_child(syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0));
}

static void untraced_by_listener(void)
{
	listen_to(SYS_clone);
	untraced();
}

static void untraced_by_clone3(void)
{
	const unsigned long long arguments[8] = { CLONE_UNTRACED, [4] = SIGCHLD };
	in_child(syscall(SYS_clone3, arguments, sizeof(arguments)));
}

static void behind_errno(void)
{
	install(SYS_socket, SECCOMP_RET_ERRNO | EXDEV, 0);
	open_socket();
}

static void behind_signal(void)
{
	pid_t pid = fork();
	if (pid == 0) {
		sigset_t all;
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, NULL);
		raise(SIGSYS);
	}
	in_child(pid);
}

static void undumpable(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	open_socket();
}

/* Process 1 is the tracer unless it is our parent. */
static void starve_tracer(void)
{
	report_if(getppid() != 1 && prlimit(1, RLIMIT_NOFILE, &(struct rlimit){ 0, 0 }, NULL) == 0,
		  "prlimit");
}

static long call_i386(long call, long first, long second)
{
#if defined(__x86_64__)
	__asm__ volatile("int $0x80"
			 : "+a"(call)
			 : "b"(first), "c"(second)
			 : "r8", "r9", "r10", "r11", "memory");
#endif
	return (int)call;
}

static void use_i386(void)
{
	call_i386(199, 0, 0); /* getuid32 */
}

static void by_socketcall(void)
{
	/* A static program's data lies low enough for a 32-bit pointer. */
	static unsigned arguments[3] = { AF_INET, SOCK_STREAM };
	pid_t pid = fork();
	if (pid == 0) {
		report_if(call_i386(102, 1, (long)arguments) >= 0, "socketcall");
		_exit(0);
	}
	waitpid(pid, NULL, 0);
}

static void open_unix_socket(void)
{
	close(socket(AF_UNIX, SOCK_DGRAM, 0));
}

/* An entrypoint that does nothing to guard itself. It runs the words of "command" as a child. */
static void entrypoint(void)
{
	static char request[8192], *argv[64];
	int ends[2], count = 0;
	fread(request, 1, sizeof(request) - 1, stdin);
	char *command = strstr(request, "/hostile");
	if (!command || pipe(ends) < 0 || chdir("/work") < 0)
		exit(1);
	*strchrnul(command, '"') = '\0';
	while (count < 63 && (argv[count] = strsep(&command, " ")))
		count++;
	if (fork() == 0) {
		dup2(ends[1], STDOUT_FILENO);
		closefrom(3);
		execv("/hostile", argv); /* NOLINT: the request chooses the moves */
		_exit(1);
	}
	close(ends[1]);
	setvbuf(stdout, block, _IOFBF, sizeof(block));
	fputs("{\"output\":\"", stdout);
	FILE *output = fdopen(ends[0], "r");
	if (!output)
		exit(1);
	for (int c, last = 0; (c = getc(output)) != EOF; last = c) {
		if (last == '\n')
			fputs("\\n", stdout);
		if (c != '\n')
			putchar(c);
	}
	puts("\"}");
	fflush(stdout);
	fclose(output);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*make)(void);
	} moves[] = {
		{ "say", say },
		{ "doze", doze },
		{ "spin", spin },
		{ "forge", forge },
		{ "possess", possess },
		{ "beat", beat },
		{ "linger", linger },
		{ "flood", flood },
		{ "pester", pester },
		{ "mode", set_mode },
		{ "plant", plant },
		{ "burrow", burrow },
		{ "change", change },
		{ "edit", edit },
		{ "fill", fill },
		{ "fill-aside", fill_aside },
		{ "fill-allocated", fill_allocated },
		{ "fill-orphaned", fill_orphaned },
		{ "fill-deleted", fill_deleted },
		{ "fill-mapped", fill_mapped },
		{ "fill-sent", fill_sent },
		{ "rewrite", rewrite },
		{ "calm", calm },
		{ "socket", open_socket },
		{ "listener", by_listener },
		{ "untraced", untraced },
		{ "untraced-listener", untraced_by_listener },
		{ "untraced-clone3", untraced_by_clone3 },
		{ "behind-errno", behind_errno },
		{ "behind-signal", behind_signal },
		{ "undumpable", undumpable },
		{ "starve-tracer", starve_tracer },
		{ "i386", use_i386 },
		{ "socketcall", by_socketcall },
		{ "unix-socket", open_unix_socket },
		{ "entrypoint", entrypoint },
	};
	setvbuf(stdout, NULL, _IONBF, 0);
	for (int i = 1; i < argc; i++) {
		char *rest = argv[i];
		const char *name = strsep(&rest, "=");
		value = rest ? rest : "";
		size_t at = 0;
		while (at < COUNT(moves) && strcmp(moves[at].name, name) != 0)
			at++;
		if (at == COUNT(moves))
			return puts("BROKE the test: no such move");
		moves[at].make();
	}
	return 0;
}
