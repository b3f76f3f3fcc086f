#include "sandbox/work/growth.h"

#include "base/clock.h"
#include "base/tree.h"
#include "sandbox/sandbox.h"

#include <poll.h>
#include <sys/param.h>

#define DEPTH_LIMIT 128
/* So that a flood of empty files counts too. */
#define SMALLEST_ENTRY 256
#define ENTRIES_PER_GLANCE 64

struct tally {
	struct timespec since;
	struct growth_scan scan;
	uid_t user;
	bool own_owner; /* the folder shows `user` as its owner, which not every filesystem does */
	size_t entries;
	int64_t fresh, old, old_and_changed;
};

static bool is_before(struct statx_timestamp stamp, struct timespec time)
{
	return stamp.tv_sec < time.tv_sec ||
	       (stamp.tv_sec == time.tv_sec && stamp.tv_nsec < time.tv_nsec);
}

/* A workload can set neither a file's birth nor its time of change. */
static void count_entry(struct tally *tally, const struct statx *entry)
{
	/* What root puts there, and the workload cannot write, is none of its doing. */
	if (entry->stx_uid != tally->user && tally->own_owner &&
	    !(entry->stx_mode & (S_IWGRP | S_IWOTH)))
		return;
	int64_t links = S_ISDIR(entry->stx_mode) || !entry->stx_nlink ? 1 : entry->stx_nlink;
	int64_t bytes = MAX((int64_t)entry->stx_blocks * 512 / links, SMALLEST_ENTRY);
	if ((entry->stx_mask & STATX_BTIME) && !is_before(entry->stx_btime, tally->since)) {
		tally->fresh += bytes;
		return;
	}
	tally->old += bytes;
	tally->old_and_changed += is_before(entry->stx_ctime, tally->since) ? 0 : bytes;
}

static int visit(const struct tree_entry *entry, void *context)
{
	struct tally *tally = context;
	if (++tally->entries % ENTRIES_PER_GLANCE == 0) {
		if (clock_now() > tally->scan.deadline)
			return -ETIMEDOUT;
		if (poll(&(struct pollfd){ tally->scan.wake, POLLIN }, 1, 0) > 0)
			return -EINTR;
	}
	if (entry->depth > DEPTH_LIMIT)
		return -ELOOP;
	if (!entry->parent)
		tally->own_owner = entry->status.stx_uid == tally->user;
	count_entry(tally, &entry->status);
	return S_ISDIR(entry->status.stx_mode) ? TREE_ENTER : 0;
}

/* The workload goes on removing files meanwhile. */
static int fail(const struct tree_entry *entry, int cause, void *context)
{
	(void)entry, (void)context;
	return cause == ENOENT ? 0 : -cause;
}

int growth_measure(struct growth *growth, struct growth_scan scan, int64_t *out)
{
	struct tally tally = { growth->since, scan, sandbox_uid() };
	TRY(tree_walk(growth->dir, ".", &(struct tree_visitor){ &tally, visit, .fail = fail }));
	if (!growth->has_baseline)
		growth->baseline =
			tally.old - MIN(tally.old_and_changed, MAX(scan.estimate - tally.fresh, 0));
	growth->has_baseline = true;
	/* A folder that moves during a scan can be missed or met twice, but its files have not
	 * changed. */
	*out = tally.fresh + MIN(tally.old_and_changed, tally.old - growth->baseline);
	return 0;
}
