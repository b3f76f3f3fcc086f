/* Containers that are started ahead and wait for a request. Each serves one call. */
#pragma once

#include "runner/catalog.h"
#include "sandbox/protocol.h"

/* Names a call to its caller. The pool keeps `id` by reference. */
struct ticket {
	struct json_object *id;
	bool structured; /* it asked for the result as `snug call` gives it, too */
};

struct pool_options {
	const struct workdir *work; /* shared by all calls */
	size_t depth; /* waiting containers for each tool */
	bool adapts; /* that many only for a tool in heavy use, and else one */
	size_t jobs; /* calls at once; the rest queue */
	/* Both values are lent. */
	void (*deliver)(void *context, struct ticket ticket, const struct tool_result *result);
	void *context;
};

struct pool;

/* Borrows the catalog, and follows its editions. */
RETURNS_NONNULL struct pool *pool_new(struct catalog *catalog, struct pool_options options);

/* Shrinks it to what the limit on open files has room for, with a note. */
MUST_CHECK int pool_fit(struct pool *pool, struct feedback feedback, struct error *err);

/* Ends all containers; calls in flight get no result. */
void pool_free(struct pool *pool);
AUTO_POINTER(struct pool, pool_free)

/* Takes ownership of `args`. */
void pool_submit(struct pool *pool, const char *tool, char *args, struct ticket ticket);

/* Ends the calls with an equal id, and counts them. They get no result. */
size_t pool_cancel(struct pool *pool, struct json_object *id);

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
