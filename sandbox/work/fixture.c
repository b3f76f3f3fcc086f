#include "sandbox/work/fixture.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "sandbox/sandbox.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEPTH_LIMIT 64
#define FIXTURE_SIZE_LIMIT (4 * GIB)
#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

struct copy {
	int work;
	const char *fixture;
	uint64_t bytes;
	struct json_object *linked; /* inode to the path of its first copy */
	struct error *err;
};

static int give_away(int dir, const char *name)
{
	return geteuid() ? 0
			 : fchownat(dir, name, sandbox_uid(), sandbox_gid(), AT_SYMLINK_NOFOLLOW);
}

/* Opens the folder that the first `count` parts name beneath `root`. Sets errno on failure. */
static int descend(int root, const struct strv *parts, size_t count, bool create)
{
	int dir = fcntl(root, F_DUPFD_CLOEXEC, 0);
	for (size_t i = 0; dir >= 0 && i < count; i++) {
		const char *name = parts->items[i];
		bool made = create && mkdirat(dir, name, 0755) == 0;
		bool ready =
			!made || (fchmodat(dir, name, 0755, 0) == 0 && give_away(dir, name) == 0);
		int next = ready ? openat(dir, name, OPEN_FOLDER) : -1, cause = errno;
		close(dir);
		dir = next;
		errno = cause;
	}
	return dir;
}

static int copy_content(int from, int to, const char *name)
{
	AUTO(fd_close)
	int source = openat(from, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (source < 0)
		return -1;
	AUTO(fd_close) int target = openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t count = target;
	while (count > 0)
		count = sendfile(target, source, NULL, GIB);
	return (int)count;
}

static int copy_link(int from, int to, const char *name)
{
	char target[PATH_MAX] = "";
	return readlinkat(from, name, target, sizeof(target) - 1) < 0 ? -1
								      : symlinkat(target, to, name);
}

static int copy_children(struct copy *copy, int from, int to, const char *path, int depth);

/* Returns -1 with errno set, or an error that already has its message. */
static int make_entry(struct copy *copy, int from, int to, const char *path,
		      const struct stat *status, int depth)
{
	const char *name = path_base(path);
	if (S_ISLNK(status->st_mode))
		return copy_link(from, to, name);
	if (S_ISFIFO(status->st_mode))
		return mkfifoat(to, name, 0600);
	if (S_ISDIR(status->st_mode)) {
		AUTO(fd_close) int source = openat(from, name, OPEN_FOLDER);
		AUTO(fd_close)
		int target = source < 0 || mkdirat(to, name, 0700) < 0
				     ? -1
				     : openat(to, name, OPEN_FOLDER);
		return target < 0 ? -1 : copy_children(copy, source, target, path, depth + 1);
	}

	AUTO(free)
	char *inode = xasprintf("%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
	const char *first = json_get_text(copy->linked, inode);
	if (first)
		return linkat(copy->work, first, to, name, 0);
	if (status->st_nlink > 1)
		json_set(copy->linked, inode, json_object_new_string(path));
	return copy_content(from, to, name);
}

static int copy_entry(struct copy *copy, int from, int to, const char *path, int depth)
{
	const char *name = path_base(path), *objection = NULL;
	struct stat status;
	if (fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return error_errno(copy->err, "%s/%s", copy->fixture, path);

	mode_t mode = status.st_mode;
	if (S_ISCHR(mode) || S_ISBLK(mode) || S_ISSOCK(mode))
		objection = "is a device or socket";
	else if (!S_ISDIR(mode) && (mode & (S_ISUID | S_ISGID)))
		objection = "has a setuid or setgid bit";
	else if (depth > DEPTH_LIMIT)
		objection = "is nested deeper than the limit of 64 folders";
	else if ((copy->bytes += (uint64_t)status.st_size) > FIXTURE_SIZE_LIMIT)
		objection = "takes the fixture past the limit of 4g";
	if (objection)
		return error_set(copy->err, -EINVAL, "%s/%s %s", copy->fixture, path, objection);

	int r = make_entry(copy, from, to, path, &status, depth);
	if (r < -1)
		return r;
	const struct timespec times[] = { status.st_atim, status.st_mtim };
	if (r < 0 || give_away(to, name) < 0 ||
	    (!S_ISLNK(mode) && fchmodat(to, name, mode & 01777, 0) < 0) ||
	    utimensat(to, name, times, AT_SYMLINK_NOFOLLOW) < 0) {
		error_format_errno(copy->err, "cannot copy %s/%s", copy->fixture, path);
		return -EIO;
	}
	return 0;
}

static int copy_children(struct copy *copy, int from, int to, const char *path, int depth)
{
	struct dirent **entries;
	int count = scandirat(from, ".", &entries, NULL, alphasort), r = 0;
	if (count < 0)
		return -1;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		AUTO(free) char *child = path_join(path, name);
		if (r == 0 && !text_equal(name, ".") && !text_equal(name, ".."))
			r = copy_entry(copy, from, to, child, depth);
		free(entries[i]);
	}
	free(entries);
	return r;
}

static int refuse_path(const char *what, const char *path, struct error *err)
{
	if (errno == ELOOP || errno == ENOTDIR)
		return error_set(err, -EINVAL, "%s %s: leads through a link or a file", what, path);
	return error_errno(err, "%s %s", what, path);
}

static int copy_fixture(int work, const char *project_dir, const char *fixture, struct error *err)
{
	AUTO(strv_free) struct strv parts = { 0 };
	strv_split(&parts, fixture, "/");
	AUTO(fd_close) int project = open(project_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(fd_close) int from = project < 0 ? -1 : descend(project, &parts, parts.count, false);
	AUTO(json_object_put) struct json_object *linked = json_object_new_object();
	struct copy copy = { work, fixture, 0, linked, err };
	int r = from < 0 ? -1 : copy_children(&copy, from, work, ".", 0);
	return r == -1 ? refuse_path("fixture", fixture, err) : r;
}

static int write_file(int work, const char *path, struct json_object *content, struct error *err)
{
	AUTO(strv_free) struct strv parts = { 0 };
	strv_split(&parts, path, "/");
	AUTO(fd_close) int dir = descend(work, &parts, parts.count - 1, true);
	const char *name = parts.items[parts.count - 1];
	AUTO(fd_close)
	int fd =
		dir < 0 ? -1
			: openat(dir, name,
				 O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
				 0644);
	if (fd < 0 || fchmod(fd, 0644) < 0 || give_away(dir, name) < 0 ||
	    fd_write_all(fd, json_as_text(content), (size_t)json_object_get_string_len(content)) <
		    0)
		return refuse_path("file", path, err);
	return 0;
}

int fixture_create(const char *path, const struct tool_case *tool_case, const char *project_dir,
		   struct error *err)
{
	AUTO(fd_close) int work = mkdir(path, 0700) < 0 ? -1 : open(path, OPEN_FOLDER);
	if (work < 0 || give_away(AT_FDCWD, path) < 0)
		return error_errno(err, "cannot create %s", path);
	if (tool_case && tool_case->fixture)
		TRY(copy_fixture(work, project_dir, tool_case->fixture, err));
	if (!tool_case || !tool_case->files)
		return 0;
	json_object_object_foreach(tool_case->files, name, content)
		TRY(write_file(work, name, content, err));
	return 0;
}
