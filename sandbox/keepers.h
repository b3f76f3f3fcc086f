/* snug's care for the keepers that it has started, any of which may be stopped or killed. */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

/* How often keepers that have work to do are looked after. */
#define KEEPER_CARE_MS 100

/* Continues it if it has been stopped. */
void keeper_wake(pid_t pid);

/* Those that are still clearing up after released containers. Zero is none. */
struct keepers {
	struct released_keeper *items;
	size_t count;
};

/* `lease` is the path of its lease. */
void keepers_add(struct keepers *keepers, pid_t pid, const char *lease);

/* Reaps those that are done, clears up for the dead, and waits until `most` or fewer are left. */
void keepers_tend(struct keepers *keepers, size_t most);
