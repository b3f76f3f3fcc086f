#include "base/tree.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Removal moves deeper folders up to the top, which bounds both stack and descriptors. */
#define REMOVAL_DEPTH 32
#define OPEN_TRIES 1000

static int walk(struct tree_entry entry, const struct tree_visitor *visitor);

static int walk_contents(DIR *listing, const struct tree_entry *folder,
			 const struct tree_visitor *visitor)
{
	struct tree_entry child = { dirfd(listing), NULL, folder, folder->depth + 1 };
	AUTO(strv_free) struct strv names = {};
	for (const struct dirent *each; (each = readdir(listing));) {
		child.name = each->d_name;
		if (text_equal(child.name, ".") || text_equal(child.name, ".."))
			continue;
		if (visitor->sorted)
			strv_add(&names, child.name);
		else
			TRY(walk(child, visitor));
	}
	strv_sort(&names);
	STRV_EACH(name, &names) {
		child.name = name;
		TRY(walk(child, visitor));
	}
	return 0;
}

static int walk(struct tree_entry entry, const struct tree_visitor *visitor)
{
	if (statx(entry.dir, entry.name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
		  &entry.status) < 0)
		return visitor->fail(&entry, errno, visitor->context);
	int r = visitor->visit(&entry, visitor->context);
	if (r != TREE_ENTER)
		return r;

	int fd = openat(entry.dir, entry.name, OPEN_FOLDER);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	if (!listing) {
		r = visitor->fail(&entry, errno, visitor->context);
		fd_close(&fd);
		return r;
	}
	r = walk_contents(listing, &entry, visitor);
	closedir(listing);
	return r < 0 || !visitor->leave ? r : visitor->leave(&entry, visitor->context);
}

int tree_walk(int dir, const char *name, const struct tree_visitor *visitor)
{
	return walk((struct tree_entry){ dir, name }, visitor);
}

static int list_visit(const struct tree_entry *entry, void *names)
{
	if (entry->parent)
		strv_add(names, entry->name);
	return entry->parent ? 0 : TREE_ENTER;
}

static int list_fail(const struct tree_entry *entry, int cause, void *names)
{
	(void)names;
	return entry->parent && cause == ENOENT ? 0 : -cause;
}

int tree_list(int dir, const char *name, struct strv *out)
{
	return tree_walk(dir, name, &(struct tree_visitor){ out, list_visit, .fail = list_fail });
}

char *tree_path(const struct tree_entry *entry)
{
	if (!entry->parent)
		return xstrdup(".");
	AUTO(free) char *above = tree_path(entry->parent);
	return path_join(above, entry->name);
}

int tree_descend(int root, const struct strv *parts, size_t count,
		 int (*made)(int dir, const char *name))
{
	int dir = fcntl(root, F_DUPFD_CLOEXEC, 0);
	for (size_t i = 0; dir >= 0 && i < count; i++) {
		const char *name = parts->items[i];
		bool is_new = made && mkdirat(dir, name, 0755) == 0;
		bool ready = !is_new || (fchmodat(dir, name, 0755, AT_SYMLINK_NOFOLLOW) == 0 &&
					 made(dir, name) == 0);
		int next = ready ? openat(dir, name, OPEN_FOLDER) : -1, cause = errno;
		close(dir);
		dir = next;
		errno = cause;
	}
	return dir;
}

static int open_confined(int dir, const char *path, int flags, uint64_t resolve)
{
	struct open_how how = { .flags = (unsigned)(flags | O_CLOEXEC), .resolve = resolve };
	long fd;
	/* A rename or mount anywhere on the machine makes the kernel distrust a "..". */
	for (int tries = 0; (fd = syscall(SYS_openat2, dir, path, &how, sizeof(how))) < 0 &&
			    errno == EAGAIN && tries < OPEN_TRIES;
	     tries++)
		continue;
	return (int)fd;
}

int tree_open_in_root(int root, const char *path, int flags)
{
	return open_confined(root, path, flags, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

int tree_open_beneath(int dir, const char *path, int flags)
{
	return open_confined(dir, path, flags,
			     RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
}

struct removal {
	bool changed; /* something was removed or moved in this pass */
	bool remains; /* a folder was not empty after its contents were visited */
};

static int move_to_top(const struct tree_entry *entry)
{
	const struct tree_entry *in_top = entry;
	while (in_top->depth > 1)
		in_top = in_top->parent;
	char name[32];
	snprintf(name, sizeof(name), "deep-%08x%08x", arc4random(), arc4random());
	return renameat(entry->dir, entry->name, in_top->dir, name) < 0 ? -errno : 0;
}

/* A folder that we may not change or list can still go if it is empty. */
static int remove_fail(const struct tree_entry *entry, int cause, void *context)
{
	(void)context;
	return cause == ENOENT || unlinkat(entry->dir, entry->name, AT_REMOVEDIR) == 0 ? 0 : -cause;
}

static int remove_visit(const struct tree_entry *entry, void *context)
{
	const struct statx *own = &entry->status;
	bool is_folder = S_ISDIR(own->stx_mode);
	((struct removal *)context)->changed |= !is_folder || entry->depth == REMOVAL_DEPTH;
	if (!is_folder)
		return unlinkat(entry->dir, entry->name, 0) < 0 && errno != ENOENT ? -errno : 0;

	const struct statx *above = entry->parent ? &entry->parent->status : own;
	if (own->stx_dev_major != above->stx_dev_major ||
	    own->stx_dev_minor != above->stx_dev_minor)
		return -EBUSY;
	/* It may have become a link since it was inspected. */
	if ((own->stx_mode & S_IRWXU) != S_IRWXU &&
	    fchmodat(entry->dir, entry->name, S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0)
		return remove_fail(entry, errno, context);
	return entry->depth == REMOVAL_DEPTH ? move_to_top(entry) : TREE_ENTER;
}

static int remove_leave(const struct tree_entry *entry, void *context)
{
	struct removal *removal = context;
	if (unlinkat(entry->dir, entry->name, AT_REMOVEDIR) == 0)
		removal->changed = true;
	else if (errno == ENOTEMPTY)
		removal->remains = true;
	else if (errno != ENOENT)
		return -errno;
	return 0;
}

int tree_remove(const char *path)
{
	struct removal removal;
	const struct tree_visitor visitor = { &removal, remove_visit, remove_leave, remove_fail };
	do {
		removal = (struct removal){ false };
		TRY(tree_walk(AT_FDCWD, path, &visitor));
	} while (removal.remains && removal.changed);
	return removal.remains ? -ENOTEMPTY : 0;
}
