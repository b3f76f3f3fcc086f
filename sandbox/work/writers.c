#include "sandbox/work/writers.h"

#include "base/alloc.h"
#include "base/process.h"
#include "base/text.h"
#include "base/tree.h"
#include "project/work_path.h"

#include <inttypes.h>
#include <search.h>
#include <sys/sysmacros.h>

int64_t writers_written(const struct cgroup_place *places, const char *id)
{
	AUTO(strv_free) struct strv pids = {};
	cgroup_list(places, id, CGROUP_PROCESSES, &pids);
	int64_t total = 0;
	STRV_EACH(pid, &pids) {
		/* A process's counts include those of the children that it has waited for. */
		AUTO(buf_free) struct buf text = {};
		process_read(pid, "io", &text);
		total += process_number(&text, "\nwrite_bytes:") -
			 process_number(&text, "\ncancelled_write_bytes:");
	}
	return total;
}

struct search {
	dev_t device;
	const char *thread;
	void *inodes; /* a tree for tsearch(), of those that are counted */
	struct held_files held;
};

static int by_number(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void keep(void *number)
{
	(void)number;
}

static bool is_counted(struct search *search, uintptr_t inode)
{
	return tfind((void *)inode, &search->inodes, by_number) != NULL;
}

static void count_file(struct search *search, const struct stat *file)
{
	if (file->st_dev != search->device || file->st_nlink || is_counted(search, file->st_ino))
		return;
	tsearch((void *)file->st_ino, &search->inodes, by_number);
	search->held.bytes += file->st_blocks * 512;
}

static int visit_descriptor(const struct tree_entry *entry, void *context)
{
	struct search *search = context;
	struct stat file;
	if (!entry->parent)
		return TREE_ENTER;
	if (fstatat(entry->dir, entry->name, &file, 0) < 0)
		return 0;
	count_file(search, &file);
	if (S_ISSOCK(file.st_mode)) {
		/* A descriptor that was sent and not yet received is in no process's table. */
		AUTO(free) char *name = xasprintf("fdinfo/%s", entry->name);
		AUTO(buf_free) struct buf text = {};
		process_read(search->thread, name, &text);
		search->held.hidden |= process_number(&text, "scm_fds:") > 0;
	}
	return 0;
}

/* Processes end and descriptors close meanwhile. */
static int pass_over(const struct tree_entry *entry, int cause, void *context)
{
	(void)entry, (void)cause, (void)context;
	return 0;
}

/* `line` is "START-END MODE OFFSET MAJOR:MINOR INODE PATH". Only root may inspect its file. */
static void count_mapping(struct search *search, char *line)
{
	uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);
	line = strchr(strchr(line + 1, ' ') + 1, ' ');
	unsigned major = (unsigned)strtoul(line, &line, 16),
		 minor = (unsigned)strtoul(line + 1, &line, 16);
	uintptr_t inode = strtoull(line, &line, 10);
	bool in_work = text_after(line + strspn(line, " "), WORK_PATH "/");
	if ((makedev(major, minor) != search->device && !in_work) || is_counted(search, inode))
		return;
	AUTO(free)
	char *path =
		xasprintf("/proc/%s/map_files/%" PRIx64 "-%" PRIx64, search->thread, start, end);
	struct stat file;
	if (stat(path, &file) == 0)
		count_file(search, &file);
	else
		search->held.hidden |= errno != ENOENT;
}

/* Each thread, since one can have a descriptor table of its own, or outlive its leader. */
struct held_files writers_held(const struct cgroup_place *places, const char *id, dev_t device)
{
	AUTO(strv_free) struct strv threads = {};
	struct search search = { device };
	search.held.listed = cgroup_list(places, id, CGROUP_THREADS, &threads);
	STRV_EACH(thread, &threads) {
		search.thread = thread;
		AUTO(free) char *table = xasprintf("/proc/%s/fd", thread);
		AUTO(buf_free) struct buf maps = {};
		int r = tree_walk(
			AT_FDCWD, table,
			&(struct tree_visitor){ &search, visit_descriptor, .fail = pass_over });
		r = r < 0 ? r : process_read(thread, "maps", &maps);
		/* The entrypoint is the image's own code, and keeps out a snug that is not root. */
		search.held.hidden |=
			r < 0 && r != -ENOENT && r != -ESRCH && !process_is_init(thread);
		for (char *rest = maps.data, *line; (line = strsep(&rest, "\n")) && rest;)
			if (strstr(line, " (deleted)"))
				count_mapping(&search, line);
	}
	tdestroy(search.inodes, keep);
	return search.held;
}
