/* How much a folder has grown since some moment, without a scan at that moment. */
#pragma once

#include "base/macros.h"

#include <time.h>

struct growth {
	int dir;
	struct timespec since;
	bool has_baseline;
	int64_t baseline; /* what the files that are older than `since` held then */
};

struct growth_scan {
	double deadline;
	int wake; /* the scan is given up when this can be read; -1 for never */
	/* What may have been added so far. It stands in for the unknown past of an older file. */
	int64_t estimate;
};

/*
 * Gives -ETIMEDOUT, -EINTR when woken, or -EACCES if a part is closed to the scan. `*out`
 * is then the growth of what was reached.
 */
MUST_CHECK int growth_measure(struct growth *growth, struct growth_scan scan, int64_t *out);
