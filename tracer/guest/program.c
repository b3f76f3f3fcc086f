#include "tracer/guest/program.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "tracer/guest/task.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_SIZE 16
#define RECENT_PROGRAMS 16
#define AUXILIARY_MAX 64

/* The programs that were started last, and the names that the kernel gave their tasks. */
static struct {
	char name[NAME_SIZE];
	char *path;
} started[RECENT_PROGRAMS];
static size_t started_count;

/* A container's root lacks CAP_SYS_PTRACE, so it must pass for the user that a task has become. */
static ssize_t read_link_as_owner(pid_t tid, const char *link, char *into, size_t size)
{
	AUTO(free) char *folder = xasprintf("/proc/%d", tid);
	struct stat owner;
	if (geteuid() || stat(folder, &owner) < 0 || (!owner.st_uid && owner.st_gid == getegid()))
		return -1;
	int death_signal = 0;
	prctl(PR_GET_PDEATHSIG, &death_signal);
	setfsgid(owner.st_gid);
	setfsuid(owner.st_uid);
	ssize_t length = readlink(link, into, size);
	setfsuid(0);
	setfsgid(getegid());
	/* A change of ids resets both. */
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_PDEATHSIG, death_signal);
	return length;
}

char *program_link(pid_t tid, const char *name)
{
	char path[PATH_MAX] = "";
	AUTO(free) char *link = xasprintf("/proc/%d/%s", tid, name);
	ssize_t length = readlink(link, path, sizeof(path) - 1);
	if (length < 0 && errno == EACCES)
		length = read_link_as_owner(tid, link, path, sizeof(path) - 1);
	return length > 0 ? xstrdup(path) : NULL;
}

static size_t read_start(pid_t tid, const char *name, void *into, size_t size)
{
	AUTO(free) char *path = xasprintf("/proc/%d/%s", tid, name);
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = read(fd, into, size);
	return length < 0 ? 0 : (size_t)length;
}

static void read_name(pid_t tid, char name[NAME_SIZE])
{
	size_t length = read_start(tid, "comm", name, NAME_SIZE);
	name[length ? length - 1 : 0] = '\0';
}

void program_note_start(pid_t tid)
{
	size_t slot = started_count++ % RECENT_PROGRAMS;
	free(started[slot].path);
	started[slot].path = program_link(tid, "exe");
	read_name(tid, started[slot].name);
}

char *program_name(pid_t tid)
{
	char name[NAME_SIZE] = "";
	char *own = program_link(tid, "exe");
	if (own)
		return own;
	read_name(tid, name);
	const char *path = NULL;
	for (size_t age = 1; !path && age <= RECENT_PROGRAMS; age++)
		if (text_equal(started[(started_count - age) % RECENT_PROGRAMS].name, name))
			path = started[(started_count - age) % RECENT_PROGRAMS].path;
	return xstrdup(path ? path : name);
}

char *program_alias(pid_t tid)
{
	Elf64_auxv_t entries[AUXILIARY_MAX];
	char path[PATH_MAX] = "";
	size_t count = read_start(tid, "auxv", entries, sizeof(entries)) / sizeof(*entries);
	for (size_t i = 0; i < count; i++)
		if (entries[i].a_type == AT_EXECFN)
			task_read(tid, entries[i].a_un.a_val, path, sizeof(path) - 1);
	AUTO(free) char *folder = *path == '/' ? xstrdup("/") : program_link(tid, "cwd");
	return *path && folder ? path_join(folder, path) : NULL;
}
