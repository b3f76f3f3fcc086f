#include "profile/reach/reader.h"

#include "base/child.h"
#include "base/file.h"
#include "base/process.h"
#include "profile/reach/outline.h"
#include "profile/syscalls/abi.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534
#define CPU_SECONDS 120
#define MEMORY_LIMIT (4 * GIB)

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW(call)                                            \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static bool load_filter(void)
{
	struct sock_filter code[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, abis[ABI_NATIVE].audit, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		LOAD(nr),
		ALLOW(brk),
		ALLOW(mmap),
		ALLOW(mremap),
		ALLOW(munmap),
		ALLOW(mprotect),
		ALLOW(madvise),
		ALLOW(write),
		ALLOW(exit_group),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	};
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){ COUNT(code), code }) == 0;
}

/* A limit that is lower already stays. */
static bool limit(unsigned resource, rlim_t most)
{
	struct rlimit now;
	return getrlimit(resource, &now) == 0 &&
	       setrlimit(resource, &(struct rlimit){ most < now.rlim_cur ? most : now.rlim_cur,
						     most < now.rlim_max ? most : now.rlim_max }) ==
		       0;
}

static bool confine(int answer)
{
	AUTO(buf_free) struct buf status = {};
	process_read("self", "status", &status);
	rlim_t mapped = (rlim_t)process_number(&status, "VmSize:") * KIB;
	fd_close_others(&answer, 1);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fd != answer)
			close(fd);
	return limit(RLIMIT_CPU, CPU_SECONDS) && limit(RLIMIT_AS, mapped + MEMORY_LIMIT) &&
	       limit(RLIMIT_CORE, 0) &&
	       (geteuid() || (setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
			      setresuid(NOBODY, NOBODY, NOBODY) == 0)) &&
	       prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && load_filter();
}

int reader_start(const struct buf *content, struct reader *out)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	*out = (struct reader){ fork(), ends[0] };
	if (out->pid == 0) {
		struct buf block = {};
		if (confine(ends[1]))
			outline_make(content, &block);
		_exit(fd_write_all(ends[1], block.data, block.length) < 0);
	}
	int r = out->pid < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ? -errno : 0;
	close(ends[1]);
	if (r < 0)
		reader_end(out);
	return r;
}

void reader_end(struct reader *reader)
{
	if (reader->pid > 0) {
		kill(reader->pid, SIGKILL);
		child_wait(reader->pid);
	}
	fd_close(&reader->answer);
	reader->pid = 0;
}
