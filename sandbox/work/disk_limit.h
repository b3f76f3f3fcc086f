/* Watches how much a work directory grows during one call. */
#pragma once

#include "base/macros.h"

#include <time.h>

struct disk_limit {
	int dir; /* -1 until disk_limit_begin() */
	uint64_t limit;
	struct timespec since;
	int64_t free_before; /* bytes on the filesystem */
	int64_t baseline; /* bytes that were there before; -1 until the first scan */
	double next_scan, earliest_scan;
};

/* `path` may be relative to `parent`. */
void disk_limit_begin(struct disk_limit *disk, const char *path, const char *parent,
		      uint64_t limit);

/* Cheap enough to call every few milliseconds: it scans the tree only now and then. */
bool disk_limit_exceeded(struct disk_limit *disk);
