#include "base/file.h"

#include "base/alloc.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

void fd_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

int fd_read_all(int fd, size_t limit, struct buf *out)
{
	for (size_t start = out->length; out->length - start <= limit;) {
		ssize_t count = buf_read(out, fd);
		if (count <= 0)
			return (int)count;
	}
	return -EFBIG;
}

int fd_write_all(int fd, const void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t count =
			TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, length - done));
		if (count < 0)
			return -errno;
		done += (size_t)count;
	}
	return 0;
}

void fd_pass_on(int fd, bool inherited)
{
	fcntl(fd, F_SETFD, inherited ? 0 : FD_CLOEXEC);
}

size_t fd_raise_limit(void)
{
	struct rlimit files = {};
	getrlimit(RLIMIT_NOFILE, &files);
	int r = setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	return r < 0 ? files.rlim_cur : files.rlim_max;
}

void fd_close_others(const int *keep, size_t count)
{
	for (int from = STDERR_FILENO + 1;;) {
		int next = INT_MAX;
		for (size_t i = 0; i < count; i++)
			next = keep[i] >= from && keep[i] < next ? keep[i] : next;
		if (next == INT_MAX) {
			closefrom(from);
			return;
		}
		/* Linux 5.9 brought close_range. */
		if (from < next && close_range((unsigned)from, (unsigned)next - 1, 0) < 0)
			while (from < next)
				close(from++);
		from = next + 1;
	}
}

int file_read(const char *path, size_t limit, struct buf *out, struct error *err)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "%s", path);
	int r = fd_read_all(fd, limit, out);
	if (r == -EFBIG) {
		AUTO(free) char *size = text_from_size(limit);
		return error_set(err, r, "%s: larger than the limit of %s", path, size);
	}
	return r < 0 ? error_set(err, r, "%s: %s", path, strerror(-r)) : 0;
}

int file_create(const char *path, const void *data, size_t length, mode_t mode, struct error *err)
{
	AUTO(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0 || fchmod(fd, mode) < 0 || fd_write_all(fd, data, length) < 0)
		return error_errno(err, "cannot write %s", path);
	return 0;
}

static char *temporary_name(const char *path)
{
	return xasprintf("%s.%08x.snug-tmp", path, arc4random());
}

int file_refuse_link(const char *path, struct error *err)
{
	struct stat status;
	if (lstat(path, &status) < 0 || !S_ISLNK(status.st_mode))
		return 0;
	return error_set(err, -ELOOP, "cannot write %s: it is a link, and snug follows none", path);
}

int file_stage(const char *path, const void *data, size_t length, struct staged_file *out,
	       struct error *err)
{
	TRY(file_refuse_link(path, err));
	struct stat old;
	bool exists = lstat(path, &old) == 0;
	AUTO(file_discard) struct staged_file file = { -1, xstrdup(path), .replaces = exists };
	if (exists && !S_ISREG(old.st_mode))
		return error_set(err, -EINVAL, "cannot write %s: not a regular file", path);

	/* A nameless file leaves nothing behind if we are killed. Not every filesystem has them. */
	AUTO(free) char *dir = xstrdup(file.path);
	file.fd = open(dirname(dir), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
	if (file.fd < 0 && errno == EOPNOTSUPP) {
		file.temporary = temporary_name(file.path);
		file.fd = open(file.temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	}
	if (file.fd < 0 || (exists && fchmod(file.fd, old.st_mode & 0777) < 0) ||
	    (exists && geteuid() == 0 && fchown(file.fd, old.st_uid, old.st_gid) < 0) ||
	    fd_write_all(file.fd, data, length) < 0 || (length && fsync(file.fd) < 0))
		return error_errno(err, "cannot write %s", path);

	*out = file;
	file = (struct staged_file){};
	return 0;
}

static int give_name(struct staged_file *file, struct error *err)
{
	if (file->temporary)
		return 0;
	AUTO(free) char *self = xasprintf("/proc/self/fd/%d", file->fd);
	file->temporary = temporary_name(file->path);
	if (linkat(AT_FDCWD, self, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) < 0)
		return error_errno(err, "cannot write %s", file->path);
	return 0;
}

static int exchange(const struct staged_file *file)
{
	return renameat2(AT_FDCWD, file->temporary, AT_FDCWD, file->path, RENAME_EXCHANGE);
}

/* An exchange keeps the old content at hand. NFS has none. */
static int move_into_place(struct staged_file *file, struct error *err)
{
	if (file->replaces && exchange(file) == 0)
		return 0;
	if (rename(file->temporary, file->path) < 0)
		return error_errno(err, "cannot write %s", file->path);
	free(MOVE(file->temporary));
	return 0;
}

static void put_back(const struct staged_file *file)
{
	if (file->temporary)
		exchange(file);
	else if (!file->replaces)
		unlink(file->path);
}

int files_commit(struct staged_file *files, size_t count, struct error *err)
{
	/* A name can need room on the disk too. */
	for (size_t i = 0; i < count; i++)
		TRY(give_name(&files[i], err));
	for (size_t i = 0; i < count; i++) {
		int r = move_into_place(&files[i], err);
		while (r < 0 && i > 0)
			put_back(&files[--i]);
		TRY(r);
	}
	return 0;
}

void file_discard(struct staged_file *file)
{
	if (!file->path)
		return;
	if (file->temporary)
		unlink(file->temporary);
	fd_close(&file->fd);
	free(file->temporary);
	free(file->path);
	*file = (struct staged_file){};
}

void file_sweep(const char *dir, const char *names)
{
	AUTO(free) char *pattern = xasprintf("%s.????????.snug-tmp", names);
	DIR *folder = opendir(dir);
	int fd = folder ? dirfd(folder) : -1;
	for (const struct dirent *entry; fd >= 0 && (entry = readdir(folder));)
		if (fnmatch(pattern, entry->d_name, FNM_EXTMATCH) == 0)
			unlinkat(fd, entry->d_name, 0);
	if (folder)
		closedir(folder);
}

int file_replace(const char *path, const void *data, size_t length, struct error *err)
{
	AUTO(file_discard) struct staged_file file = {};
	TRY(file_stage(path, data, length, &file, err));
	return files_commit(&file, 1, err);
}

int file_make_dirs(const char *path, mode_t mode, struct error *err)
{
	if (mkdir(path, mode) == 0 || errno == EEXIST)
		return 0;
	AUTO(free) char *copy = xstrdup(path);
	if (errno == ENOENT && strchr(path, '/')) {
		TRY(file_make_dirs(dirname(copy), mode, err));
		if (mkdir(path, mode) == 0 || errno == EEXIST)
			return 0;
	}
	return error_errno(err, "cannot create %s", path);
}

char *path_join(const char *dir, const char *name)
{
	if (*name == '/' || text_equal(dir, "."))
		return xstrdup(name);
	return xasprintf("%s%s%s", dir, *dir && dir[strlen(dir) - 1] == '/' ? "" : "/", name);
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}
