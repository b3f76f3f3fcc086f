#include "sandbox/work/owners.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/tree.h"
#include "sandbox/sandbox.h"

#include <limits.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Only a tool digs deeper, and what it makes is its own. */
#define DEPTH_LIMIT 200
/* The host's watches are shared. With more folders than this, every update walks them all. */
#define WATCH_LIMIT 20000
#define EVENTS (IN_CREATE | IN_MOVED_TO | IN_ATTRIB | IN_ONLYDIR)

struct owners {
	int dir;
	char *path;
	dev_t device;
	bool watch;
	int events; /* inotify's; while it is -1, an update walks the whole tree */
	char **watched; /* each folder's path beneath `dir`, by the number of its watch */
	size_t watched_count;
};

struct walk {
	struct owners *owners;
	const char *top; /* the path of the entry at depth 0 */
	struct error *err;
};

static void stop_watching(struct owners *owners)
{
	fd_close(&owners->events);
	while (owners->watched_count)
		free(owners->watched[--owners->watched_count]);
	free(MOVE(owners->watched));
}

static void watch_folder(struct walk *walk, const struct tree_entry *entry)
{
	struct owners *owners = walk->owners;
	if (owners->events < 0)
		return;
	AUTO(free) char *place = xasprintf("/proc/self/fd/%d/%s", entry->dir, entry->name);
	int number = inotify_add_watch(owners->events, place, EVENTS | IN_DONT_FOLLOW);
	AUTO(free) char *beneath = tree_path(entry), *path = path_join(walk->top, beneath);
	if (number < 0 && (errno == ENOENT || errno == ENOTDIR))
		return;
	if (number < 0 || number > WATCH_LIMIT || strlen(path) >= PATH_MAX) {
		stop_watching(owners);
		return;
	}
	while (owners->watched_count <= (size_t)number)
		APPEND(owners->watched, owners->watched_count);
	free(owners->watched[number]);
	owners->watched[number] = MOVE(path);
}

/* Through a descriptor, since a running call could put another file under the name. */
static int give_away(const struct walk *walk, const struct tree_entry *entry)
{
	struct stat status;
	AUTO(fd_close) int fd = openat(entry->dir, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0 || status.st_dev != walk->owners->device)
		return 0;
	mode_t mode = status.st_mode;
	bool alone = status.st_nlink == 1 && (S_ISREG(mode) || S_ISLNK(mode) || S_ISFIFO(mode));
	if ((!S_ISDIR(mode) && !alone) ||
	    fchownat(fd, "", sandbox_uid(), sandbox_gid(), AT_EMPTY_PATH) == 0)
		return 0;
	AUTO(free) char *beneath = tree_path(entry), *path = path_join(walk->top, beneath);
	return error_errno(walk->err, "cannot give %s/%s to the sandbox's user", walk->owners->path,
			   path);
}

static int visit(const struct tree_entry *entry, void *context)
{
	struct walk *walk = context;
	const struct statx *status = &entry->status;
	bool is_top = !entry->parent && !strcmp(walk->top, ".");
	if (!is_top && (status->stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return 0;
	if (status->stx_uid != sandbox_uid())
		TRY(give_away(walk, entry));
	if (!S_ISDIR(status->stx_mode) || entry->depth > DEPTH_LIMIT ||
	    makedev(status->stx_dev_major, status->stx_dev_minor) != walk->owners->device)
		return 0;
	watch_folder(walk, entry);
	return TREE_ENTER;
}

/* Running calls add and remove files meanwhile. */
static int pass_over(const struct tree_entry *entry, int cause, void *context)
{
	(void)entry, (void)cause, (void)context;
	return 0;
}

static int walk_from(struct owners *owners, int dir, const char *name, const char *top,
		     struct error *err)
{
	struct walk walk = { owners, top, err };
	return tree_walk(dir, name, &(struct tree_visitor){ &walk, visit, .fail = pass_over });
}

/* Where a folder's path is out of date, the event of its move is still to come. */
static int take_event(struct owners *owners, const struct inotify_event *event, struct error *err)
{
	if (event->mask & IN_Q_OVERFLOW)
		stop_watching(owners);
	if (!event->len || (size_t)event->wd >= owners->watched_count ||
	    !owners->watched[event->wd])
		return 0;
	const char *folder = owners->watched[event->wd];
	AUTO(free) char *path = path_join(folder, event->name);
	AUTO(fd_close) int dir = tree_open_beneath(owners->dir, folder, O_PATH | O_DIRECTORY);
	struct stat status;
	if (dir < 0 || fstatat(dir, event->name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    ((event->mask & IN_ATTRIB) && status.st_uid == sandbox_uid()))
		return 0;
	return walk_from(owners, dir, event->name, path, err);
}

/* Only those that are there now, since a running call could keep them coming. */
static int take_events(struct owners *owners, struct error *err)
{
	int size = 0;
	if (owners->events < 0 || ioctl(owners->events, FIONREAD, &size) < 0 || !size)
		return 0;
	AUTO(free) char *events = xcalloc(1, (size_t)size);
	ssize_t length = read(owners->events, events, (size_t)size);
	for (ssize_t at = 0; at < length && owners->events >= 0;) {
		const struct inotify_event *event = (const void *)(events + at);
		TRY(take_event(owners, event, err));
		at += (ssize_t)(sizeof(*event) + event->len);
	}
	return 0;
}

int owners_update(struct owners *owners, struct error *err)
{
	int r = take_events(owners, err);
	if (r == 0 && owners->events < 0) {
		if (owners->watch)
			owners->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		r = walk_from(owners, owners->dir, ".", ".", err);
		owners->watch = owners->events >= 0;
	}
	if (r < 0)
		stop_watching(owners);
	return r;
}

struct owners *owners_new(int dir, const char *path, bool watch)
{
	struct stat status = {};
	fstat(dir, &status);
	struct owners *owners = xcalloc(1, sizeof(*owners));
	*owners = (struct owners){ dir, xstrdup(path), status.st_dev, watch, .events = -1 };
	return owners;
}

void owners_free(struct owners *owners)
{
	if (!owners)
		return;
	stop_watching(owners);
	free(owners->path);
	free(owners);
}
