/* The process that outlines one file. It has no rights, and can only write its answer. */
#pragma once

#include "base/buf.h"

#include <sys/types.h>

struct reader {
	pid_t pid;
	int answer; /* never blocks */
};

/* Returns 0 or a negative errno. */
MUST_CHECK int reader_start(const struct buf *content, struct reader *out);

/* Ends it if it still runs. */
void reader_end(struct reader *reader);
