/* Containers that are started ahead and wait for a request. Each serves one call and is destroyed.
 */
#pragma once

#include "sandbox/project_sandbox.h"
#include "sandbox/protocol.h"

struct pool_options {
	const char *work; /* shared by all calls */
	size_t depth; /* waiting containers for each tool */
	size_t jobs; /* calls at once; the rest queue */
	/* Both values are lent. */
	void (*deliver)(void *context, struct json_object *ticket,
			const struct tool_result *result);
	void *context;
};

struct pool;

/* Reads and checks the profile of every tool that can be called. */
MUST_CHECK int pool_new(const struct project_sandbox *box, struct pool_options options,
			struct pool **out, struct error *err);

/* Ends all containers; calls in flight get no result. */
void pool_free(struct pool *pool);
AUTO_POINTER(struct pool, pool_free)

/* `ticket` names the call. Both values are kept by reference. */
void pool_submit(struct pool *pool, const struct tool *tool, struct json_object *args,
		 struct json_object *ticket);

/* Ends the call with an equal ticket, if there is one. It gets no result. */
void pool_cancel(struct pool *pool, struct json_object *ticket);

/* Calls that are queued or running, or whose container has answered but not yet exited. */
size_t pool_load(const struct pool *pool);

/* Waits for the containers or for `extra`, and delivers the results that are ready. */
MUST_CHECK int pool_step(struct pool *pool, struct pollfd *extra, size_t extra_count,
			 struct error *err);
