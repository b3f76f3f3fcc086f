#include "sandbox/work/disk_limit.h"

#include "base/clock.h"
#include "sandbox/work/writers.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SCAN_PATIENCE 1.0
/* What a last scan may add to a call when the free space gives no cause for one. */
#define GLANCE_SECONDS 0.001
/* Such scans take a twentieth of the time. */
#define REST_PER_SCAN 19
/* How long the other calls get to claim what they wrote. */
#define CLAIM_SECONDS 0.3
#define CLAIM_POLL_US 20000

static int64_t free_bytes(int dir)
{
	struct statvfs status;
	return fstatvfs(dir, &status) < 0 ? 0 : (int64_t)(status.f_bfree * status.f_frsize);
}

struct disk_mark disk_mark_take(int dir, const struct work_ledger *ledger)
{
	struct disk_mark mark = { .free = free_bytes(dir),
				  .claimed = ledger ? ledger->claimed : 0 };
	/* The clock from which files get their times. */
	clock_gettime(CLOCK_REALTIME_COARSE, &mark.time);
	return mark;
}

void disk_limit_begin(struct disk_limit *disk, int dir, struct disk_mark mark)
{
	static struct work_ledger alone;
	disk->ledger = disk->ledger ? disk->ledger : &alone;
	disk->ledger->calls++;
	disk->mark = mark;
	disk->growth = (struct growth){ dir, mark.time };
	disk->most_free = mark.free;
	disk->last_cpu_time = -1;
}

static void claim(struct disk_limit *disk, int64_t bytes)
{
	disk->ledger->claimed += MAX(bytes - disk->claim, 0);
	disk->claim = MAX(bytes, disk->claim);
}

static int64_t held_bytes(struct disk_limit *disk, int64_t estimate)
{
	struct stat folder = {};
	fstat(disk->growth.dir, &folder);
	struct held_files held = writers_held(disk->places, disk->id, folder.st_dev);
	/* A cgroup that was there before has gone with its last process. */
	disk->was_listed |= held.listed;
	return held.hidden || !disk->was_listed ? MAX(held.bytes, estimate - disk->grown)
						: held.bytes;
}

/* From the most that was free, so that what others delete covers for no one. */
static int64_t space_lost(struct disk_limit *disk)
{
	int64_t now = free_bytes(disk->growth.dir);
	disk->most_free = MAX(disk->most_free, now);
	return disk->most_free - now;
}

/* For what cannot be measured, the loss of free space and the bytes written stand in. */
static void measure(struct disk_limit *disk, struct growth_scan scan, bool running)
{
	double start = clock_now();
	int64_t cpu_time = cgroup_number(disk->places, disk->id, CGROUP_CPU_TIME);
	int64_t lost = space_lost(disk), grown;
	scan.estimate = MAX(lost, disk->written);
	int r = growth_measure(&disk->growth, scan, &grown);
	if (r == -EINTR)
		return;
	grown = r < 0 ? MAX(grown, scan.estimate) : grown;
	if (disk->last_cpu_time < 0 ||
	    disk->last_cpu_time != cgroup_number(disk->places, disk->id, CGROUP_CPU_TIME))
		disk->grown_while_running += grown - disk->grown;
	disk->grown = grown;
	disk->last_lost = lost;
	disk->last_cpu_time = cpu_time;

	int64_t held = running ? held_bytes(disk, scan.estimate) : 0;
	int64_t by_others = disk->ledger->claimed - disk->mark.claimed - disk->claim;
	disk->share = MAX(MIN(disk->written, grown + held),
			  MIN(disk->grown_while_running, grown - by_others) + held);
	disk->scanned = clock_now();
	disk->scan_seconds = disk->scanned - start;
}

/* Free space is a quick hint, but other programs use the same disk. */
static bool may_be_over(struct disk_limit *disk)
{
	return disk->share > disk->limit ||
	       disk->share + space_lost(disk) - disk->last_lost > disk->limit;
}

/* Measures with care. An excess must show twice, since a scan can meet a moving file twice. */
static bool is_culprit(struct disk_limit *disk, bool running)
{
	for (int look = 0; look < 2; look++) {
		measure(disk, (struct growth_scan){ clock_now() + SCAN_PATIENCE, -1 }, running);
		if (disk->share <= disk->limit) {
			disk->over_since = 0;
			return false;
		}
	}
	if (disk->over_since == 0)
		disk->over_since = disk->scanned;
	return disk->written > disk->limit || disk->ledger->calls <= 1 ||
	       disk->scanned > disk->over_since + CLAIM_SECONDS;
}

bool disk_limit_exceeded(struct disk_limit *disk, bool running)
{
	if (!disk->growth.since.tv_sec)
		return false;
	disk->written = MAX(disk->written, writers_written(disk->places, disk->id));
	claim(disk, MIN(disk->written, disk->limit));
	double rest = clock_now() - disk->scanned;
	if (may_be_over(disk))
		return rest > disk->scan_seconds && is_culprit(disk, running);
	if (rest > REST_PER_SCAN * disk->scan_seconds)
		measure(disk, (struct growth_scan){ clock_now() + SCAN_PATIENCE, disk->wake },
			running);
	return false;
}

bool disk_limit_end(struct disk_limit *disk)
{
	if (!disk->growth.since.tv_sec)
		return false;
	/* Another program may have freed as much as the call took. */
	if (!may_be_over(disk) && disk->scan_seconds < GLANCE_SECONDS)
		measure(disk, (struct growth_scan){ clock_now() + GLANCE_SECONDS, -1 }, false);
	bool over = false;
	while (may_be_over(disk) && !(over = is_culprit(disk, false)) && disk->over_since > 0)
		usleep(CLAIM_POLL_US);

	/* Its last writes went unseen. An excess that it was not seen to write may be another's. */
	bool proven = disk->written > disk->limit / 2;
	claim(disk, proven ? disk->share : MIN(disk->share, disk->limit));
	disk->ledger->calls--;
	return over;
}
