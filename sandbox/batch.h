/* Runs many containers, a few at a time. */
#pragma once

#include "sandbox/container.h"

/* What `finish` returns to have the same job started once more. */
#define BATCH_AGAIN 1

struct batch {
	const char *activity; /* shown as progress */
	size_t count;
	void *context;
	/* Starts job `index` and sends it its input. Leaving *out NULL skips the job. */
	int (*start)(void *context, size_t index, struct container **out, struct error *err);
	/* Returns 0, BATCH_AGAIN, or a negative errno that ends the whole batch. */
	int (*finish)(void *context, size_t index, const struct outcome *outcome,
		      struct error *err);
	struct slots *slots; /* private */
};

MUST_CHECK int batch_run(struct engine *engine, struct batch *batch, struct error *err);

/* For a `finish` that has to wait for descriptors of its own: the other containers go on. */
MUST_CHECK int batch_wait(void *batch, struct pollfd *fds, size_t count, struct error *err);
