#include "verifier/guest/limits.h"

#include "base/bare/system.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <time.h>

#define PAGE 4096
#define CHILDREN_MAX 16384
#define STEP (1L << 20)
#define POPULATE_WRITE 23
/* A child leaves by itself after this long, should the probe be gone. */
#define CHILD_SECONDS 30
#define SPIN_US 600000

static int children[CHILDREN_MAX];

static void end_children(long count)
{
	for (long i = 0; i < count; i++)
		SYS(kill, children[i], SIGKILL);
	for (long i = 0; i < count; i++)
		system_wait(children[i]);
}

void probe_tmp(long most, struct reply *reply)
{
	static struct statfs status;
	reply->result = SYS(statfs, (long)"/tmp", (long)&status);
	reply->amounts[0] = (long)status.f_blocks * status.f_bsize;
	/* Only a tmpfs, which is never the user's mount; it refuses the request before taking any.
	 */
	if (reply->result < 0 || status.f_type != TMPFS_MAGIC || !reply->amounts[0] ||
	    reply->amounts[0] > most)
		return;
	const uint64_t too_large = 1ULL << (SIGXFSZ - 1);
	SYS(rt_sigprocmask, SIG_BLOCK, (long)&too_large, 0, sizeof(too_large));
	long fd = SYS(openat, AT_FDCWD, (long)"/tmp", O_RDWR | O_TMPFILE, 0600);
	reply->result = fd < 0 ? fd : SYS(fallocate, fd, 0, 0, reply->amounts[0] + PAGE);
	if (fd >= 0)
		SYS(close, fd);
}

void probe_fork(long most, struct reply *reply)
{
	long count = 0;
	while (count < most && count < CHILDREN_MAX && reply->result == 0) {
		long pid = system_fork();
		if (pid == 0) {
			SYS(nanosleep, (long)&(struct timespec){ CHILD_SECONDS });
			system_exit(0);
		}
		if (pid < 0)
			reply->result = pid;
		else
			children[count++] = (int)pid;
	}
	reply->amounts[0] = count;
	end_children(count);
}

static long map(long size, long flags)
{
	return SYS(mmap, 0, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE,
		   -1);
}

[[noreturn]] static void hog(long most, volatile long *touched)
{
	long start = map(most + STEP, MAP_PRIVATE);
	if (start < 0)
		system_exit(1);
	for (; *touched < most; *touched += STEP)
		if (SYS(madvise, start + *touched, STEP, POPULATE_WRITE) < 0)
			for (long at = 0; at < STEP; at += PAGE)
				*(volatile char *)(start + *touched + at) = 1;
	system_exit(0);
}

void probe_memory(long most, struct reply *reply)
{
	long shared = map(PAGE, MAP_SHARED), pid = shared < 0 ? shared : system_fork();
	if (pid == 0)
		hog(most, (long *)shared);
	reply->result = pid < 0 ? pid : system_wait(pid);
	reply->amounts[0] = pid < 0 ? 0 : *(long *)shared;
}

static long now_us(void)
{
	struct timespec now = {};
	SYS(clock_gettime, CLOCK_MONOTONIC, (long)&now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static long children_cpu_us(void)
{
	static struct rusage usage;
	SYS(getrusage, RUSAGE_CHILDREN, (long)&usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
	       usage.ru_stime.tv_usec;
}

static bool was_throttled(void)
{
	static char text[1024];
	static const char key[] = "nr_throttled ";
	if (system_read_file("/sys/fs/cgroup/cpu/cpu.stat", text, sizeof(text)) < 0)
		system_read_file("/sys/fs/cgroup/cpu.stat", text, sizeof(text));
	for (const char *at = text; *at; at++) {
		size_t same = 0;
		while (key[same] && at[same] == key[same])
			same++;
		if (!key[same])
			return at[same] != '0';
	}
	return false;
}

void probe_cpu(long spinners, struct reply *reply)
{
	long count = 0, began = now_us(), used = children_cpu_us();
	for (long pid; count < spinners && !was_throttled() && (pid = system_fork()) >= 0;) {
		while (pid == 0 && now_us() - began < SPIN_US)
			continue;
		if (pid == 0)
			system_exit(0);
		children[count++] = (int)pid;
	}
	while (!(reply->result = was_throttled()) && now_us() - began < SPIN_US)
		SYS(nanosleep, (long)&(struct timespec){ 0, 20000000 });
	end_children(count);
	reply->amounts[0] = children_cpu_us() - used;
	reply->amounts[1] = now_us() - began;
}
