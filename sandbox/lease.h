/*
 * A lease is a file in the cache that says what a run has made. The run's processes keep it locked.
 * If all of them are killed, or stopped past the lease's deadline, the next run clears up for them.
 */
#pragma once

#include "sandbox/engine.h"
#include "sandbox/work/workdir.h"

/* Zero is none. */
struct lease {
	char *path;
	int fd;
};

/*
 * For the folder `dir`, yet to be made, and with `engine` for the container named after it. With
 * `work`, for that folder's mode too.
 */
MUST_CHECK int lease_take(const char *dir, const struct engine *engine, const struct workdir *work,
			  struct lease *out, struct error *err);

/* On the clock of clock_now(). */
void lease_set_deadline(const struct lease *lease, double deadline);

/* This process lets go of it. */
void lease_close(struct lease *lease);

/*
 * Clears up for a keeper that has died, and closes the lease. Its descriptor may be -1. False if
 * the container may still be there.
 */
bool lease_reclaim(struct lease *lease);

/* Clears up for every run that no longer can. `driver` is this run's own. */
void leases_sweep(const struct driver *driver);
