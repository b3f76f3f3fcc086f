/*
 * Limits what one call adds to a work directory that other calls may be filling too.
 *
 * A call answers for the folder's growth as far as its own processes are seen to have written.
 * Since a process can hide that, it also answers for growth while it was using the CPU that no
 * other call has claimed in the folder's ledger. So every byte is charged to someone.
 */
#pragma once

#include "sandbox/cgroup.h"
#include "sandbox/work/growth.h"
#include "sandbox/work/workdir.h"

/* How things stood when a call began. It is taken before the request is sent. */
struct disk_mark {
	struct timespec time;
	int64_t free; /* bytes on the filesystem */
	int64_t claimed;
};

/* `ledger` is NULL for a folder that is one container's alone. */
struct disk_mark disk_mark_take(int dir, const struct work_ledger *ledger);

/* Zero watches nothing. */
struct disk_limit {
	int64_t limit;
	struct work_ledger *ledger;
	const struct cgroup_place *places; /* with `id`, the container */
	const char *id;
	bool was_listed; /* its processes are known to show on this host */
	int wake; /* a scan that can wait gives way when this can be read */

	/* Private. */
	struct disk_mark mark;
	struct growth growth;
	int64_t grown, grown_while_running, written, claim;
	int64_t share; /* what the call answers for */
	int64_t most_free, last_lost, last_cpu_time;
	double scanned, scan_seconds, over_since;
};

/* The public fields must be set. */
void disk_limit_begin(struct disk_limit *disk, int dir, struct disk_mark mark);

/* Cheap enough to call every few milliseconds: a large tree is scanned only now and then. */
bool disk_limit_exceeded(struct disk_limit *disk, bool running);

/* The last word, once nothing in the container runs. */
bool disk_limit_end(struct disk_limit *disk);
