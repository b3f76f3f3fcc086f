#include "sandbox/work/growth.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/tree.h"
#include "sandbox/sandbox.h"

#include <poll.h>
#include <sys/param.h>

/* Deeper folders are put off and walked from the top, which bounds both stack and descriptors. */
#define WALK_DEPTH 128
#define PUT_OFF_MAX 256
/* So that a flood of empty files counts too. */
#define SMALLEST_ENTRY 256
#define ENTRIES_PER_GLANCE 64

struct tally {
	struct timespec since;
	struct growth_scan scan;
	uid_t user;
	bool own_owner; /* the folder shows `user` as its owner, which not every filesystem does */
	bool partial;
	int put_off[PUT_OFF_MAX];
	size_t put_off_count, entries;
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
	if (!entry->parent)
		return TREE_ENTER;
	count_entry(tally, &entry->status);
	if (!S_ISDIR(entry->status.stx_mode))
		return 0;
	if (entry->depth < WALK_DEPTH)
		return TREE_ENTER;
	int fd = tally->put_off_count < PUT_OFF_MAX ? openat(entry->dir, entry->name, OPEN_FOLDER)
						    : -1;
	tally->partial |= fd < 0;
	if (fd >= 0)
		tally->put_off[tally->put_off_count++] = fd;
	return 0;
}

/* The workload goes on removing files meanwhile. */
static int fail(const struct tree_entry *entry, int cause, void *context)
{
	(void)entry;
	((struct tally *)context)->partial |= cause != ENOENT;
	return 0;
}

int growth_measure(struct growth *growth, struct growth_scan scan, int64_t *out)
{
	struct tally tally = { growth->since, scan, sandbox_uid() };
	struct statx top;
	if (statx(growth->dir, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &top) == 0) {
		tally.own_owner = top.stx_uid == tally.user;
		count_entry(&tally, &top);
	}
	const struct tree_visitor visitor = { &tally, visit, .fail = fail };
	int r = tree_walk(growth->dir, ".", &visitor);
	while (tally.put_off_count) {
		AUTO(fd_close) int dir = tally.put_off[--tally.put_off_count];
		r = r < 0 ? r : tree_walk(dir, ".", &visitor);
	}
	*out = tally.fresh;
	TRY(r);
	if (!growth->has_baseline)
		growth->baseline =
			tally.old - MIN(tally.old_and_changed, MAX(scan.estimate - tally.fresh, 0));
	growth->has_baseline = true;
	/* A folder that moves can be missed or met twice, but its files have not changed. */
	*out = tally.fresh + MIN(tally.old_and_changed, tally.old - growth->baseline);
	return tally.partial ? -EACCES : 0;
}
