#include "sandbox/work/workdir.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/child.h"
#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/tree.h"
#include "sandbox/sandbox.h"
#include "sandbox/work/fixture.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_within(const char *path, const char *dir)
{
	const char *rest = text_after(path, dir);
	return rest && (!*rest || *rest == '/');
}

const char *workdir_objection(const char *path)
{
	static const char *const trees[] = {
		"/bin",
		"/boot",
		"/dev",
		"/etc",
		"/lib",
		"/lib32",
		"/lib64",
		"/proc",
		"/run",
		"/sbin",
		"/sys",
		"/usr",
		"/var/log",
		"/var/run",
		"/var/spool",
		"/var/lib/docker",
		"/var/lib/containers",
		"/var/lib/kubelet",
	};
	static const char *const folders[] = { "/",	     "/home",	 "/media",  "/mnt",
					       "/opt",	     "/srv",	 "/tmp",    "/var",
					       "/var/cache", "/var/lib", "/var/tmp" };
	for (size_t i = 0; i < COUNT(trees); i++)
		if (is_within(path, trees[i]) && !text_after(path, "/dev/shm/") &&
		    !(text_after(path, "/run/user/") && strchr(path + strlen("/run/user/"), '/')))
			return "a system folder";
	for (size_t i = 0; i < COUNT(folders); i++)
		if (text_equal(path, folders[i]))
			return "a system folder";

	const char *user = text_after(path, "/home/"), *home = getenv("HOME");
	if (text_equal(path, "/root") || (user && !strchr(user, '/')) ||
	    (home && is_within(home, path)))
		return "a home folder";
	return strstr(path, "/.") ? "a dot folder, where keys and settings live" : NULL;
}

static bool is_empty(int dir)
{
	struct dirent **entries;
	int count = scandirat(dir, ".", &entries, NULL, NULL);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	if (count >= 0)
		free(entries);
	return count == 2;
}

/* The record is kept outside, where a tool can neither forge nor remove it. */
static int check_known(int dir, const char *real, const char *path, struct error *err)
{
	struct statx status;
	if (statx(dir, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) < 0)
		return error_errno(err, "%s", path);
	if (status.stx_uid != geteuid() && status.stx_uid != sandbox_uid())
		return error_set(err, -EPERM, "%s belongs to another user", path);

	/* A folder that was removed and made again under the same name is another folder. */
	AUTO(free)
	char *mark = xasprintf("%llu %lld.%u\n", status.stx_ino, status.stx_btime.tv_sec,
			       status.stx_btime.tv_nsec);
	AUTO(free) char *record = NULL;
	AUTO(buf_free) struct buf known = { 0 };
	TRY(cache_entry("work", real, &record, err));
	if (file_read(record, KIB, &known, err) == 0 && text_equal(known.data, mark))
		return 0;
	if (is_empty(dir))
		return file_replace(record, mark, strlen(mark), err);
	/* A call that started at the same moment may have adopted and filled it just now. */
	buf_free(&known);
	if (file_read(record, KIB, &known, err) == 0 && text_equal(known.data, mark))
		return 0;
	return error_set(
		err, -ENOTEMPTY,
		"%s is not empty and snug has not used it before; give a new or empty folder",
		path);
}

static int adopt(const char *path, struct workdir *out, struct error *err)
{
	AUTO(free) char *name = xstrdup(path);
	for (size_t length = strlen(name); length > 1 && name[length - 1] == '/'; length--)
		name[length - 1] = '\0';
	bool is_new = access(name, F_OK) < 0;
	TRY(file_make_dirs(name, 0700, err));
	AUTO(fd_close) int dir = open(name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir < 0 && errno == ENOTDIR)
		return error_set(err, -ENOTDIR, "%s is a link or a file, not a folder", path);
	AUTO(free) char *self = xasprintf("/proc/self/fd/%d", dir);
	AUTO(free) char *real = dir < 0 ? NULL : realpath(self, NULL);
	if (!real)
		return error_errno(err, "%s", path);

	const char *objection = workdir_objection(real);
	if (objection && is_new)
		rmdir(name);
	if (objection)
		return error_set(err, -EPERM, "%s is %s, so it cannot be a work directory", path,
				 objection);
	TRY(check_known(dir, real, path, err));
	if (chmod(self, 0700) < 0 ||
	    (geteuid() == 0 && chown(self, sandbox_uid(), sandbox_gid()) < 0))
		return error_errno(err, "%s", path);
	*out = (struct workdir){ MOVE(real), dir };
	dir = -1;
	return 0;
}

static _Noreturn void remove_later(const char *path, int line)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	dup2(line, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	char told = 0;
	/* Unannounced, the end means that snug was killed, and its containers are still going. */
	if (read(STDIN_FILENO, &told, 1) != 1)
		sleep(1);
	for (int tries = 0; tree_remove(path) < 0 && tries < 30; tries++)
		sleep(1);
	_exit(0);
}

int workdir_open(const char *path, struct workdir *out, struct error *err)
{
	if (path)
		return adopt(path, out, err);
	AUTO(free) char *parent = NULL;
	TRY(scratch_name(&parent, err));
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0 || (out->janitor = fork()) < 0)
		return error_errno(err, "cannot make a work directory");
	if (out->janitor == 0)
		remove_later(parent, ends[0]);
	close(ends[0]);
	out->line = ends[1];
	/* Inside a folder of ours, since a tool can change the mode of /work itself. */
	out->path = path_join(parent, "work");
	TRY(file_make_dirs(parent, 0700, err));
	return fixture_create(out->path, NULL, NULL, err);
}

void workdir_release(struct workdir *work)
{
	if (work->path && !work->janitor) {
		AUTO(free) char *self = xasprintf("/proc/self/fd/%d", work->adopted);
		chmod(self, 0700);
		close(work->adopted);
	}
	if (work->janitor > 0 && write(work->line, "", 1) == 1)
		child_wait(work->janitor);
	if (work->janitor > 0)
		close(work->line);
	free(work->path);
	*work = (struct workdir){ 0 };
}
