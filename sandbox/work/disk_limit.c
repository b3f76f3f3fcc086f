#include "sandbox/work/disk_limit.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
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
	bool incomplete;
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

static void scan_dir(struct scan *scan, int parent, const char *name, int depth)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	scan->incomplete |= !dir && errno != ENOENT;
	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		if (depth == DEPTH_LIMIT || clock_now() > scan->deadline) {
			scan->incomplete = true;
			break;
		}
		struct statx status;
		if (statx(fd, entry->d_name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
			  &status) < 0) {
			scan->incomplete |= errno != ENOENT;
			continue;
		}
		count_entry(scan, &status);
		if (S_ISDIR(status.stx_mode))
			scan_dir(scan, fd, entry->d_name, depth + 1);
	}
	if (dir)
		closedir(dir);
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
	scan_dir(&scan, disk->dir, ".", 0);
	double end = clock_now();
	disk->earliest_scan = end + (end - now);
	disk->next_scan = disk->earliest_scan + SCAN_INTERVAL;

	/* What is hidden in a tree too deep, large or closed to scan counts by the hint alone. */
	if (scan.incomplete)
		return suspect;
	if (disk->baseline < 0)
		disk->baseline = scan.old;
	return scan.total - disk->baseline > (int64_t)disk->limit;
}
