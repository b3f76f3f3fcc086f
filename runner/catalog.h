/* The tools that a server offers. It follows the project's files as they change. */
#pragma once

#include "project/parameters.h"
#include "sandbox/project_sandbox.h"

struct catalog {
	struct project_sandbox box; /* its engine stays; all else is replaced by a refresh */
	char **profiles; /* for each tool; NULL for one that cannot be called now */
	bool *socketless; /* for each tool: its profile has no way to make a socket */
	unsigned edition; /* counts the refreshes that replaced them */

	/* Private. */
	const char *dir; /* NULL if there is nothing to follow */
	struct engine_choice choice;
	struct buf stamp;
};

/* Fails unless every tool that takes calls is ready. `out` needs closing even on failure. */
MUST_CHECK int catalog_open(const char *dir, struct engine_choice choice, struct catalog *out,
			    struct error *err);

/*
 * Reads the project again if it has changed. After a failure, whose kind goes in `*kind`, no call
 * may be made until a refresh succeeds.
 */
MUST_CHECK int catalog_refresh(struct catalog *catalog, const char **kind, struct error *err);

/* The position of a tool that takes calls and whose profile is in order. */
MUST_CHECK int catalog_find(struct catalog *catalog, const char *name, struct error *err);

void catalog_close(struct catalog *catalog);
AUTO_VALUE(struct catalog, catalog_close)
