/* Containers that are started ahead and wait for a request. Each serves one call. */
#pragma once

#include "sandbox/project_sandbox.h"
#include "sandbox/protocol.h"

struct pool_options {
	const struct workdir *work; /* shared by all calls */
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

/* Shrinks it to what the limit on open files has room for, with a note. */
MUST_CHECK int pool_fit(struct pool *pool, struct feedback feedback, struct error *err);

/* Ends all containers; calls in flight get no result. */
void pool_free(struct pool *pool);
AUTO_POINTER(struct pool, pool_free)

/* Takes ownership of `args`. `ticket` names the call, and is kept by reference. */
void pool_submit(struct pool *pool, const struct tool *tool, char *args,
		 struct json_object *ticket);

/* Ends the call with an equal ticket, if there is one. It gets no result. */
void pool_cancel(struct pool *pool, struct json_object *ticket);

/* The memory that calls take while they are queued or running; 0 if there are none. */
size_t pool_load(const struct pool *pool);

/* What the caller holds for the client, in bytes. */
struct backlog {
	size_t unsent; /* while this is large, no call begins */
	size_t memory; /* and while this is, no container is started ahead */
};

/* Waits for the containers or for `extra`, and delivers the results that are ready. */
MUST_CHECK int pool_step(struct pool *pool, struct backlog backlog, struct pollfd *extra,
			 size_t extra_count, struct error *err);
