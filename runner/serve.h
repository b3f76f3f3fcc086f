/* A project's tools as an MCP server on two descriptors. */
#pragma once

#include "sandbox/engine.h"
#include "sandbox/work/workdir.h"

struct serve_request {
	const char *dir;
	struct workdir_choice work;
	struct engine_choice engine;
	size_t depth, jobs; /* as in struct pool_options */
	bool adapts;
	int in, out;
};

/* Returns when the client has gone, or on Ctrl-C. */
MUST_CHECK int serve_tools(const struct serve_request *request, struct error *err);
