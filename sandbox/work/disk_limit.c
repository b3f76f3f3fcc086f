#include "sandbox/work/disk_limit.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/tree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SCAN_INTERVAL 0.5
#define SCAN_PATIENCE 1.0
#define DEPTH_LIMIT 128
/* So that a flood of empty files counts too. */
#define SMALLEST_ENTRY 256

struct scan {
	struct timespec since;
	double deadline;
	int64_t total, old;
};

static int64_t free_bytes(int dir)
{
	struct statvfs status;
	return fstatvfs(dir, &status) < 0 ? 0 : (int64_t)(status.f_bfree * status.f_frsize);
}

void disk_limit_begin(struct disk_limit *disk, const char *path, const char *parent, uint64_t limit)
{
	AUTO(free) char *full = path_join(parent, path);
	*disk = (struct disk_limit){ open(full, O_PATH | O_DIRECTORY | O_CLOEXEC), limit,
				     .baseline = -1, .next_scan = clock_now() + SCAN_INTERVAL };
	/* The clock from which files get their times. */
	clock_gettime(CLOCK_REALTIME_COARSE, &disk->since);
	disk->free_before = free_bytes(disk->dir);
}

static void count_entry(struct scan *scan, const struct statx *entry)
{
	int64_t links = S_ISDIR(entry->stx_mode) || !entry->stx_nlink ? 1 : entry->stx_nlink;
	int64_t bytes = (int64_t)entry->stx_blocks * 512 / links;
	bytes = bytes > SMALLEST_ENTRY ? bytes : SMALLEST_ENTRY;
	struct statx_timestamp born =
		entry->stx_mask & STATX_BTIME ? entry->stx_btime : entry->stx_ctime;
	scan->total += bytes;
	if (born.tv_sec < scan->since.tv_sec ||
	    (born.tv_sec == scan->since.tv_sec && born.tv_nsec < scan->since.tv_nsec))
		scan->old += bytes;
}

static int scan_visit(const struct tree_entry *entry, void *context)
{
	struct scan *scan = context;
	if (clock_now() > scan->deadline)
		return -ETIMEDOUT;
	if (entry->depth > DEPTH_LIMIT)
		return -ELOOP;
	if (entry->parent)
		count_entry(scan, &entry->status);
	return S_ISDIR(entry->status.stx_mode) ? TREE_ENTER : 0;
}

/* The workload goes on removing files meanwhile. */
static int scan_fail(const struct tree_entry *entry, int cause, void *context)
{
	(void)entry, (void)context;
	return cause == ENOENT ? 0 : -cause;
}

bool disk_limit_exceeded(struct disk_limit *disk)
{
	if (disk->dir < 0)
		return false;
	/* Free space is a quick hint, but other programs use the same disk. */
	double now = clock_now();
	bool suspect = disk->free_before - free_bytes(disk->dir) > (int64_t)disk->limit;
	if (now < (suspect ? disk->earliest_scan : disk->next_scan))
		return false;

	struct scan scan = { disk->since, now + SCAN_PATIENCE };
	int r = tree_walk(disk->dir, ".",
			  &(struct tree_visitor){ &scan, scan_visit, .fail = scan_fail });
	double end = clock_now();
	disk->earliest_scan = end + (end - now);
	disk->next_scan = disk->earliest_scan + SCAN_INTERVAL;

	/* What is hidden in a tree too deep, large or closed to scan counts by the hint alone. */
	if (r < 0)
		return suspect;
	if (disk->baseline < 0)
		disk->baseline = scan.old;
	return scan.total - disk->baseline > (int64_t)disk->limit;
}
