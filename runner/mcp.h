/* The Model Context Protocol over a pool: the 2026-07-28 revision, and the handshakes before it. */
#pragma once

#include "base/lines.h"
#include "runner/pool.h"

struct mcp {
	const struct manifest *manifest;
	struct pool *pool; /* made with mcp_deliver() and this struct */
	struct lines lines;
	struct buf replies; /* for the caller to send and consume */
};

/* Refuses a tool that could not be listed in JSON. */
MUST_CHECK int mcp_check_tools(const struct manifest *manifest, struct error *err);

/* Takes the client's next bytes, cut anywhere. */
void mcp_feed(struct mcp *mcp, const char *data, size_t length);

void mcp_deliver(void *context, struct json_object *id, const struct tool_result *result);

void mcp_free(struct mcp *mcp);
AUTO_VALUE(struct mcp, mcp_free)
