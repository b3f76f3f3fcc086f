#include "sandbox/work/workdir.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tree.h"
#include "sandbox/sandbox.h"
#include "sandbox/work/fitness.h"
#include "sandbox/work/fixture.h"
#include "sandbox/work/owners.h"
#include "sandbox/work/private_folder.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/*
 * Marks a session, so that a copy which root has made is one too. Only root can see or set it, and
 * `cp -a` and Python's copytree() keep it.
 */
#define SESSION_MARK "trusted.snug.work"

static bool is_empty(int dir)
{
	AUTO(strv_free) struct strv names = {};
	return tree_list(dir, ".", &names) == 0 && !names.count;
}

static bool has_owner(int dir, uid_t owner)
{
	struct stat status;
	return fstat(dir, &status) == 0 && status.st_uid == owner;
}

static int check_owner(int dir, const char *self, struct workdir_choice choice, struct error *err)
{
	if (geteuid() != 0)
		return has_owner(dir, geteuid())
			       ? 0
			       : error_set(err, -EPERM, "%s belongs to another user", choice.path);
	/* The owner comes last: a call that began at the same moment may have filled it just now.
	 */
	if (choice.adopt ||
	    (has_owner(dir, 0) && (getxattr(self, SESSION_MARK, NULL, 0) >= 0 || is_empty(dir))) ||
	    has_owner(dir, sandbox_uid()))
		return 0;
	return error_set(
		err, -EPERM,
		"%s and the files in it would have to belong to the sandbox's user, %u; give "
		"--adopt to change their owner, or use a copy",
		choice.path, sandbox_uid());
}

static char *path_of(int fd)
{
	AUTO(free) char *self = xasprintf("/proc/self/fd/%d", fd);
	return realpath(self, NULL);
}

/* Whether a tool may have made what is in this folder. In doubt, it may. */
static bool is_in_work_directory(int dir)
{
	struct error ignored;
	if (geteuid() == 0 && has_owner(dir, sandbox_uid()))
		return true;
	AUTO(free) char *real = path_of(dir);
	for (char *slash = real ? strchr(real, '\0') : NULL; slash; slash = strrchr(real, '/')) {
		*slash = '\0';
		AUTO(free) char *record = NULL;
		if (cache_entry("work", real, &record, &ignored) < 0 || access(record, F_OK) == 0)
			return true;
	}
	return !real;
}

/* Opens one step of the path, and makes it if need be. Sets errno on failure. */
static int step_into(int dir, const char *name, bool is_last, bool *is_new)
{
	const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
	*is_new = mkdirat(dir, name, 0700) == 0;
	int cause = *is_new ? ENOENT : errno, next = openat(dir, name, flags | O_NOFOLLOW);
	if (next >= 0)
		return next;
	if (errno != ENOTDIR) {
		errno = errno == ENOENT ? cause : errno;
		return -1;
	}
	bool may_follow = !is_last && !is_in_work_directory(dir);
	errno = ENOTDIR;
	return may_follow ? openat(dir, name, flags) : -1;
}

/* Returns a descriptor. */
static int find_folder(const char *path, bool *is_new, struct error *err)
{
	AUTO(strv_free) struct strv parts = {};
	strv_split(&parts, path, "/");
	int dir = open(*path == '/' ? "/" : *path ? "." : "", O_PATH | O_DIRECTORY | O_CLOEXEC);
	for (size_t i = 0; dir >= 0 && i < parts.count; i++) {
		AUTO(fd_close) int above = dir;
		dir = step_into(above, parts.items[i], i + 1 == parts.count, is_new);
		if (dir < 0 && errno == ENOTDIR)
			return error_set(err, -ENOTDIR, "%s: %s is a link or a file, not a folder",
					 path, parts.items[i]);
	}
	return dir < 0 ? error_errno(err, "%s", path) : dir;
}

/* `fd` need not be open for reading, since a tool may have left the folder with mode 0. */
static int close_to_others(int fd)
{
	AUTO(free) char *self = xasprintf("/proc/self/fd/%d", fd);
	return chmod(self, 0700);
}

static struct folder_identity identity_of(int dir, const char *path)
{
	struct stat status = {};
	fstatat(dir, path, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
	return (struct folder_identity){ status.st_dev, status.st_ino };
}

static bool is_same(struct folder_identity a, struct folder_identity b)
{
	return a.device == b.device && a.inode == b.inode;
}

/* `file` is -1 for a ledger that only this process and its keepers share. */
static int pin(int dir, const char *path, int file, struct workdir *out, struct error *err)
{
	void *ledger = mmap(NULL, sizeof(*out->ledger), PROT_READ | PROT_WRITE,
			    MAP_SHARED | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
	out->ledger = ledger == MAP_FAILED ? NULL : ledger;
	out->path = xstrdup(path);
	out->fd = openat(dir, ".", OPEN_FOLDER);
	out->identity = identity_of(dir, "");
	return out->fd < 0 || !out->ledger ? error_errno(err, "%s", path) : 0;
}

static int open_ledger(const char *real, struct error *err)
{
	AUTO(free) char *path = NULL;
	TRY(cache_entry("ledgers", real, &path, err));
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd >= 0 && (errno = posix_fallocate(fd, 0, sizeof(struct work_ledger))) == 0)
		return fd;
	int r = error_errno(err, "cannot write %s", path);
	fd_close(&fd);
	return r;
}

/* Kept outside, where a tool can neither forge nor remove it. */
static int leave_record(const char *real, struct error *err)
{
	AUTO(free) char *record = NULL;
	TRY(cache_entry("work", real, &record, err));
	return access(record, F_OK) == 0 ? 0 : file_replace(record, real, strlen(real), err);
}

static int open_chosen(struct workdir_choice choice, struct workdir *out, struct error *err)
{
	const char *path = choice.path;
	bool is_new = false;
	AUTO(fd_close) int dir = find_folder(path, &is_new, err);
	TRY(dir);
	AUTO(free) char *real = path_of(dir);
	if (!real)
		return error_errno(err, "%s", path);

	const char *objection = workdir_objection(real);
	objection = objection ? objection : workdir_conflict(real, choice.project_dir);
	if (objection && is_new)
		rmdir(real);
	if (objection)
		return error_set(err, -EPERM, "%s is %s, so it cannot be a work directory", path,
				 objection);
	AUTO(free) char *self = xasprintf("/proc/self/fd/%d", dir);
	TRY(check_owner(dir, self, choice, err));
	TRY(leave_record(real, err));
	/* Not every filesystem has room for it. */
	if (geteuid() == 0)
		setxattr(self, SESSION_MARK, "1", 1, XATTR_CREATE);
	if (close_to_others(dir) < 0 ||
	    (geteuid() == 0 && fchownat(dir, "", sandbox_uid(), sandbox_gid(), AT_EMPTY_PATH) < 0))
		return error_errno(err, "%s", path);
	AUTO(fd_close) int ledger = open_ledger(real, err);
	TRY(ledger);
	return pin(dir, real, ledger, out, err);
}

static int open_private(struct workdir *out, struct error *err)
{
	TRY(private_folder_create(&out->private, err));
	/* Inside a folder of ours, since a tool can change the mode of /work itself. */
	AUTO(free) char *inner = path_join(out->private->path, "work");
	TRY(fixture_create(inner, NULL, NULL, err));
	AUTO(fd_close) int dir = open(inner, OPEN_FOLDER);
	return dir < 0 ? error_errno(err, "%s", inner) : pin(dir, inner, -1, out, err);
}

int workdir_open(struct workdir_choice choice, struct workdir *out, struct error *err)
{
	TRY(choice.path ? open_chosen(choice, out, err) : open_private(out, err));
	if (geteuid() == 0)
		out->owners = owners_new(out->fd, out->path, choice.watch);
	return workdir_refresh(out, err);
}

int workdir_refresh(const struct workdir *work, struct error *err)
{
	TRY(workdir_check(work, err));
	return work->owners ? owners_update(work->owners, err) : 0;
}

int workdir_check(const struct workdir *work, struct error *err)
{
	if (is_same(identity_of(AT_FDCWD, work->path), work->identity))
		return 0;
	return error_set(err, -ESTALE, "%s " WORKDIR_MOVED, work->path);
}

void workdir_protect(const struct workdir *work)
{
	struct stat status;
	if (fstat(work->fd, &status) < 0 || (status.st_mode & ALLPERMS) != 0700)
		fchmod(work->fd, 0700);
}

void workdir_protect_path(const char *path, struct folder_identity identity)
{
	AUTO(fd_close) int dir = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir >= 0 && is_same(identity_of(dir, ""), identity))
		close_to_others(dir);
}

void workdir_release(struct workdir *work)
{
	if (work->path)
		fd_close(&work->fd);
	if (work->ledger)
		munmap(work->ledger, sizeof(*work->ledger));
	owners_free(work->owners);
	private_folder_remove(work->private);
	free(work->path);
	*work = (struct workdir){};
}
