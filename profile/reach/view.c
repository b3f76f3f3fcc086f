#include "profile/reach/view.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define NAMES_MAX 100000

static int open_beneath(const struct view *view, const char *path, int flags)
{
	AUTO(free) char *whole = path_join(view->cwd, path);
	struct open_how how = { (unsigned)(flags | O_CLOEXEC),
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	long fd;
	/* A rename or mount anywhere on the machine makes the kernel distrust a "..". */
	for (int tries = 0; (fd = syscall(SYS_openat2, view->root, whole, &how, sizeof(how))) < 0 &&
			    errno == EAGAIN && tries < 100;
	     tries++)
		continue;
	return fd < 0 ? -errno : (int)fd;
}

char *fd_path(int fd)
{
	char path[PATH_MAX] = "";
	AUTO(free) char *link = xasprintf("/proc/self/fd/%d", fd);
	return xstrdup(readlink(link, path, sizeof(path) - 1) > 0 ? path : "/");
}

static char *true_path(const struct view *view, int fd)
{
	AUTO(free) char *path = fd_path(fd);
	const char *inside = text_after(path, view->root_path);
	return xstrdup(inside && *inside == '/' ? inside : path);
}

int view_find(const struct view *view, const char *path, struct view_file *out)
{
	/* Opening a device can have effects. The files of /proc, which can block, have no size. */
	AUTO(fd_close) int handle = open_beneath(view, path, O_PATH);
	TRY(handle);
	if (fstat(handle, &out->status) < 0 || !S_ISREG(out->status.st_mode) ||
	    !out->status.st_size)
		return -ENOEXEC;
	out->path = true_path(view, handle);
	out->handle = handle;
	handle = -1;
	return 0;
}

int view_file_open(const struct view_file *file)
{
	AUTO(free) char *link = xasprintf("/proc/self/fd/%d", file->handle);
	int fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

void view_file_free(struct view_file *file)
{
	if (file->path)
		close(file->handle);
	free(file->path);
}

int view_open(const struct view *view, const char *path)
{
	AUTO(view_file_free) struct view_file file = { 0 };
	TRY(view_find(view, path, &file));
	return view_file_open(&file);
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
	AUTO(strv_free) struct strv folders = { 0 };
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
