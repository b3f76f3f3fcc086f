#include "sandbox/work/fixture.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "base/tree.h"
#include "sandbox/sandbox.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEPTH_LIMIT 64
#define FIXTURE_SIZE_LIMIT (4 * GIB)

/* A file with several names, and where its first copy is. */
struct hard_link {
	uint64_t identity[3];
	char path[];
};

struct copy {
	const char *fixture;
	int folders[DEPTH_LIMIT + 2]; /* the copy of the folder being walked at each depth, or -1 */
	uint64_t bytes;
	void *hard_links; /* a tree for tsearch() */
	struct error *err;
};

static int give_away(int dir, const char *name)
{
	return geteuid() ? 0
			 : fchownat(dir, name, sandbox_uid(), sandbox_gid(), AT_SYMLINK_NOFOLLOW);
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

static int by_identity(const void *a, const void *b)
{
	const struct hard_link *left = a, *right = b;
	return memcmp(left->identity, right->identity, sizeof(left->identity));
}

/* The path of an earlier copy of the same file, or NULL. */
static const char *earlier_copy(struct copy *copy, const struct tree_entry *entry)
{
	const struct statx *status = &entry->status;
	if (status->stx_nlink < 2)
		return NULL;
	AUTO(free) char *path = tree_path(entry);
	struct hard_link *own = xcalloc(1, sizeof(*own) + strlen(path) + 1);
	*own = (struct hard_link){ { status->stx_dev_major, status->stx_dev_minor,
				     status->stx_ino } };
	memcpy(own->path, path, strlen(path) + 1);
	struct hard_link **first = tsearch(own, &copy->hard_links, by_identity);
	if (!first)
		abort();
	if (*first == own)
		return NULL;
	free(own);
	return (*first)->path;
}

/* Sets errno on failure. */
static int make_entry(struct copy *copy, const struct tree_entry *entry)
{
	int to = copy->folders[entry->depth - 1];
	mode_t mode = entry->status.stx_mode;
	if (S_ISLNK(mode))
		return copy_link(entry->dir, to, entry->name);
	if (S_ISFIFO(mode))
		return mkfifoat(to, entry->name, 0600);
	if (S_ISDIR(mode))
		return copy->folders[entry->depth] = mkdirat(to, entry->name, 0700) < 0
							     ? -1
							     : openat(to, entry->name, OPEN_FOLDER);
	const char *first = earlier_copy(copy, entry);
	return first ? linkat(copy->folders[0], first, to, entry->name, 0)
		     : copy_content(entry->dir, to, entry->name);
}

static int copy_fail(const struct tree_entry *entry, int cause, void *context)
{
	struct copy *copy = context;
	AUTO(free) char *path = tree_path(entry);
	return error_set(copy->err, -EIO, "cannot copy %s/%s: %s", copy->fixture, path,
			 strerror(cause));
}

static struct timespec time_of(struct statx_timestamp stamp)
{
	return (struct timespec){ stamp.tv_sec, stamp.tv_nsec };
}

/* Gives the copy its owner, mode and times; for a folder, once it has been filled. */
static int copy_finish(const struct tree_entry *entry, void *context)
{
	struct copy *copy = context;
	if (!entry->parent)
		return 0;
	fd_close(&copy->folders[entry->depth]);
	int to = copy->folders[entry->depth - 1];
	mode_t mode = entry->status.stx_mode;
	const struct timespec times[] = { time_of(entry->status.stx_atime),
					  time_of(entry->status.stx_mtime) };
	if (give_away(to, entry->name) < 0 ||
	    (!S_ISLNK(mode) && fchmodat(to, entry->name, mode & 01777, 0) < 0) ||
	    utimensat(to, entry->name, times, AT_SYMLINK_NOFOLLOW) < 0)
		return copy_fail(entry, errno, copy);
	return 0;
}

static const char *objection_to(struct copy *copy, const struct tree_entry *entry)
{
	mode_t mode = entry->status.stx_mode;
	if (S_ISCHR(mode) || S_ISBLK(mode) || S_ISSOCK(mode))
		return "is a device or socket";
	if (!S_ISDIR(mode) && (mode & (S_ISUID | S_ISGID)))
		return "has a setuid or setgid bit";
	if (entry->depth > DEPTH_LIMIT + 1)
		return "is nested deeper than the limit of 64 folders";
	copy->bytes += entry->status.stx_size;
	return copy->bytes > FIXTURE_SIZE_LIMIT ? "takes the fixture past the limit of 4g" : NULL;
}

static int copy_visit(const struct tree_entry *entry, void *context)
{
	struct copy *copy = context;
	if (!entry->parent)
		return TREE_ENTER;
	const char *objection = objection_to(copy, entry);
	if (objection) {
		AUTO(free) char *path = tree_path(entry);
		return error_set(copy->err, -EINVAL, "%s/%s %s", copy->fixture, path, objection);
	}
	if (make_entry(copy, entry) < 0)
		return copy_fail(entry, errno, copy);
	return S_ISDIR(entry->status.stx_mode) ? TREE_ENTER : copy_finish(entry, copy);
}

static int refuse_path(const char *what, const char *path, struct error *err)
{
	if (errno == ELOOP || errno == ENOTDIR)
		return error_set(err, -EINVAL, "%s %s: leads through a link or a file", what, path);
	return error_errno(err, "%s %s", what, path);
}

static int copy_fixture(int work, const char *project_dir, const char *fixture, struct error *err)
{
	AUTO(strv_free) struct strv parts = {};
	strv_split(&parts, fixture, "/");
	AUTO(fd_close) int project = open(project_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(fd_close)
	int from = project < 0 ? -1 : tree_descend(project, &parts, parts.count, NULL);
	if (from < 0)
		return refuse_path("fixture", fixture, err);

	struct copy copy = { fixture, { work }, .err = err };
	for (size_t depth = 1; depth < COUNT(copy.folders); depth++)
		copy.folders[depth] = -1;
	int r = tree_walk(from, ".",
			  &(struct tree_visitor){ &copy, copy_visit, copy_finish, copy_fail,
						  .sorted = true });
	for (size_t depth = 1; depth < COUNT(copy.folders); depth++)
		fd_close(&copy.folders[depth]);
	tdestroy(copy.hard_links, free);
	return r;
}

static int write_file(int work, const char *path, struct json_object *content, struct error *err)
{
	AUTO(strv_free) struct strv parts = {};
	strv_split(&parts, path, "/");
	AUTO(fd_close) int dir = tree_descend(work, &parts, parts.count - 1, give_away);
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
