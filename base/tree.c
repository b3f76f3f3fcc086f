#include "base/tree.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Deeper folders are moved up to the top, which bounds both stack and descriptors. */
#define DEPTH_LIMIT 32

struct removal {
	int top;
	dev_t device;
};

static int remove_entry(struct removal *removal, int parent, const char *name, int depth);

/* Returns how many entries it dealt with, or a negative errno. */
static int remove_children(struct removal *removal, DIR *dir, int depth)
{
	int found = 0;
	rewinddir(dir);
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		TRY(remove_entry(removal, dirfd(dir), entry->d_name, depth));
		found = 1;
	}
	return found;
}

static int remove_entry(struct removal *removal, int parent, const char *name, int depth)
{
	if (unlinkat(parent, name, 0) == 0 || errno == ENOENT ||
	    unlinkat(parent, name, AT_REMOVEDIR) == 0)
		return 0;

	struct stat status;
	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	if (depth == 0)
		removal->device = status.st_dev;
	if (!S_ISDIR(status.st_mode) || status.st_dev != removal->device)
		return -EBUSY;
	if ((status.st_mode & S_IRWXU) != S_IRWXU && fchmodat(parent, name, S_IRWXU, 0) < 0)
		return -errno;

	if (depth == DEPTH_LIMIT) {
		char moved[32];
		snprintf(moved, sizeof(moved), "deep-%08x%08x", arc4random(), arc4random());
		return renameat(parent, name, removal->top, moved) < 0 ? -errno : 0;
	}

	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	if (!dir)
		return -errno;
	if (depth == 0)
		removal->top = fd;
	int r;
	do
		r = remove_children(removal, dir, depth + 1);
	while (r > 0);
	closedir(dir);
	if (r < 0)
		return r;
	return unlinkat(parent, name, AT_REMOVEDIR) < 0 ? -errno : 0;
}

int tree_remove(const char *path)
{
	struct removal removal = { .top = -1 };
	return remove_entry(&removal, AT_FDCWD, path, 0);
}
