/* The Model Context Protocol over a pool: the 2026-07-28 revision, and the handshakes before it. */
#pragma once

#include "runner/pool.h"
#include "runner/rpc.h"

struct mcp {
	struct rpc rpc;
	struct catalog *catalog;
	struct pool *pool;

	/* Private. */
	const char *work;
	const char *revision; /* NULL without a handshake */
	char *listed; /* the tools as the client last got them */
	unsigned listed_edition;
};

/* Fills in the delivery of `options`. `out` must not move, and borrows the catalog. */
void mcp_open(struct catalog *catalog, struct pool_options options, struct mcp *out);

void mcp_free(struct mcp *mcp);
AUTO_VALUE(struct mcp, mcp_free)
