#include "profile/reach/view.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define NAMES_MAX 100000

struct view_memory {
	char *root_path;
	/* The folder that was searched last, since modules come hundreds to a folder. */
	char *folder, *true_folder;
	int handle;
};

static int open_beneath(const struct view *view, const char *path, int flags)
{
	AUTO(free) char *whole = path_join(view->cwd, path);
	int fd = tree_open_in_root(view->root, whole, flags);
	return fd < 0 ? -errno : fd;
}

static char *kernel_path(int fd)
{
	char path[PATH_MAX] = "";
	AUTO(free) char *link = xasprintf("/proc/self/fd/%d", fd);
	return xstrdup(readlink(link, path, sizeof(path) - 1) > 0 ? path : "/");
}

static char *true_path(const struct view *view, int fd)
{
	AUTO(free) char *path = kernel_path(fd);
	const char *inside = text_after(path, view->memory->root_path);
	return xstrdup(inside && *inside == '/' ? inside : path);
}

void view_init(struct view *view)
{
	view->memory = xcalloc(1, sizeof(*view->memory));
	*view->memory = (struct view_memory){ kernel_path(view->root), .handle = -1 };
}

static void forget_folder(struct view_memory *memory)
{
	free(MOVE(memory->folder));
	free(MOVE(memory->true_folder));
	fd_close(&memory->handle);
}

void view_free(struct view *view)
{
	forget_folder(view->memory);
	free(view->memory->root_path);
	free(view->memory);
}

/* Opening a device can have effects. The files of /proc, which can block, have no size. */
static bool is_plain(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_size;
}

static int find_handle(const struct view *view, const char *path, struct stat *status)
{
	int handle = open_beneath(view, path, O_PATH);
	if (handle < 0 || (fstat(handle, status) == 0 && is_plain(status)))
		return handle;
	close(handle);
	return -ENOEXEC;
}

int view_find(const struct view *view, const char *path, struct stat *status, char **real)
{
	struct view_memory *memory = view->memory;
	AUTO(free) char *folder = path_parent(path);
	if (!text_equal(folder, memory->folder)) {
		forget_folder(memory);
		memory->handle = open_beneath(view, folder, O_PATH | O_DIRECTORY);
		memory->true_folder = memory->handle < 0 ? NULL : true_path(view, memory->handle);
		memory->folder = MOVE(folder);
	}
	TRY(memory->handle);
	if (fstatat(memory->handle, path_base(path), status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    is_plain(status)) {
		*real = path_join(memory->true_folder, path_base(path));
		return 0;
	}
	AUTO(fd_close) int handle = find_handle(view, path, status);
	TRY(handle);
	*real = true_path(view, handle);
	return 0;
}

int view_open(const struct view *view, const char *path)
{
	struct stat status;
	AUTO(fd_close) int handle = find_handle(view, path, &status);
	TRY(handle);
	AUTO(free) char *link = xasprintf("/proc/self/fd/%d", handle);
	int fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

char *view_folder(const struct view *view, const char *path)
{
	AUTO(fd_close) int fd = open_beneath(view, path, O_PATH | O_DIRECTORY);
	return fd < 0 ? NULL : true_path(view, fd);
}

void view_list(const struct view *view, const char *path, struct strv *files, struct strv *folders)
{
	int fd = open_beneath(view, path, O_RDONLY | O_DIRECTORY);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder) {
		fd_close(&fd);
		return;
	}
	size_t count = 0;
	for (const struct dirent *entry; count++ < NAMES_MAX && (entry = readdir(folder));) {
		if (files && entry->d_type != DT_DIR)
			strv_add(files, entry->d_name);
		if (folders && entry->d_type != DT_REG && !text_equal(entry->d_name, ".") &&
		    !text_equal(entry->d_name, ".."))
			strv_add(folders, entry->d_name);
	}
	closedir(folder);
	if (files)
		strv_sort(files);
	if (folders)
		strv_sort(folders);
}

char *view_find_program(const struct view *view, const char *name)
{
	AUTO(strv_free) struct strv folders = {};
	strv_split(&folders,
		   strchr(name, '/') ? "."
		   : *view->path     ? view->path
				     : DEFAULT_PATH,
		   ":");
	STRV_EACH(folder, &folders) {
		AUTO(free) char *path = path_join(folder, name);
		AUTO(fd_close) int fd = open_beneath(view, path, O_PATH);
		struct stat status;
		if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
		    (status.st_mode & 0111))
			return path_join(view->cwd, path);
	}
	return NULL;
}

char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? xstrndup(path, slash == path ? 1 : (size_t)(slash - path)) : xstrdup(".");
}
