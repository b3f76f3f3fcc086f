/* The containers that wait for a call: how many each tool gets, and when they are started. */
#pragma once

#include "runner/catalog.h"

struct spare {
	size_t tool;
	struct container *container;
};

struct spares {
	struct catalog *catalog;
	const struct workdir *work;
	size_t depth; /* for each tool */
	bool adapts; /* as in struct pool_options */
	size_t most; /* for all tools together */

	struct spare *items; /* oldest first */
	size_t count;

	/* Private. */
	unsigned edition;
	struct demand *demands; /* for each tool */
	double last_call, refill_at;
};

/* How many there can come to be. */
size_t spares_room(const struct spares *spares);

/* Starts a container for a tool, by its position in the catalog. */
MUST_CHECK int spares_start(const struct spares *spares, size_t tool, struct container **out,
			    struct error *err);

/* The one that has waited longest, or NULL. */
struct container *spares_take(struct spares *spares, size_t tool);

/* A call is busy just now, and starting a container would take CPU from it. */
void spares_hold_back(struct spares *spares);

/* Lets go of those that have ended, or are for another edition, or are no longer needed. */
void spares_prune(struct spares *spares);

/* Starts at most one. Returns how long to sleep before the next look, in ms, or -1. */
int spares_refill(struct spares *spares);

void spares_free(struct spares *spares);
