#include "runner/pool.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"

#include <string.h>

#define WAITING_MAX 32
/* Starting a container takes CPU from the call at hand, so refills wait for a quiet moment. */
#define QUIET_SECONDS 0.005
#define RETRY_SECONDS 1.0
/* How long an entrypoint that has answered may take to exit, flushing its files. */
#define LINGER_SECONDS 2.0

enum state {
	QUEUED,
	WAITING,
	BUSY,
	ANSWERED
};

struct slot {
	enum state state;
	size_t tool;
	struct container *container; /* NULL while queued */
	struct json_object *ticket, *args;
	size_t examined; /* the length of the output when it was last not an answer */
	double linger_until;
};

struct pool {
	const struct project_sandbox *box;
	struct pool_options options;
	char **profiles; /* for each tool; NULL for one that takes no calls */
	double *last_used;
	struct slot *slots; /* oldest first */
	size_t count;
	double refill_at;
};

static size_t tool_count(const struct pool *pool)
{
	return pool->box->project->manifest->tool_count;
}

int pool_new(const struct project_sandbox *box, struct pool_options options, struct pool **out,
	     struct error *err)
{
	AUTO(pool_free) struct pool *pool = xcalloc(1, sizeof(*pool));
	*pool = (struct pool){ box, options };
	pool->profiles = xcalloc(tool_count(pool), sizeof(char *));
	pool->last_used = xcalloc(tool_count(pool), sizeof(double));
	for (size_t i = 0; i < tool_count(pool); i++) {
		const struct tool *tool = &box->project->manifest->tools[i];
		if (tool_is_callable(tool))
			TRY(project_read_profile(box->project, tool->name, &pool->profiles[i],
						 err));
	}
	*out = MOVE(pool);
	return 0;
}

static void remove_slot(struct pool *pool, size_t index)
{
	struct slot *slot = &pool->slots[index];
	container_release(slot->container);
	json_object_put(slot->ticket);
	json_object_put(slot->args);
	memmove(slot, slot + 1, (--pool->count - index) * sizeof(*slot));
}

void pool_free(struct pool *pool)
{
	if (!pool)
		return;
	while (pool->count)
		remove_slot(pool, pool->count - 1);
	for (size_t i = 0; i < tool_count(pool); i++)
		free(pool->profiles[i]);
	free(pool->profiles);
	free(pool->last_used);
	free(pool->slots);
	free(pool);
}

/* SIZE_MAX stands for any tool. */
static size_t count_slots(const struct pool *pool, enum state state, size_t tool)
{
	size_t count = 0;
	for (size_t i = 0; i < pool->count; i++)
		count += pool->slots[i].state == state &&
			 (tool == SIZE_MAX || pool->slots[i].tool == tool);
	return count;
}

size_t pool_load(const struct pool *pool)
{
	return pool->count - count_slots(pool, WAITING, SIZE_MAX);
}

void pool_submit(struct pool *pool, const struct tool *tool, struct json_object *args,
		 struct json_object *ticket)
{
	size_t index = (size_t)(tool - pool->box->project->manifest->tools);
	*APPEND(pool->slots, pool->count) =
		(struct slot){ QUEUED, index, NULL, json_object_get(ticket),
			       json_object_get(args) };
	pool->last_used[index] = clock_now();
}

void pool_cancel(struct pool *pool, struct json_object *ticket)
{
	for (size_t i = pool->count; i-- > 0;)
		if (pool->slots[i].ticket && json_object_equal(pool->slots[i].ticket, ticket))
			remove_slot(pool, i);
}

static void deliver(struct pool *pool, struct slot *slot, struct tool_result result)
{
	pool->options.deliver(pool->options.context, slot->ticket, &result);
	tool_result_free(&result);
	json_object_put(MOVE(slot->ticket));
	slot->state = ANSWERED;
	slot->linger_until = clock_now() + LINGER_SECONDS;
}

static void put_off_refill(struct pool *pool, double seconds)
{
	double when = clock_now() + seconds;
	pool->refill_at = when > pool->refill_at ? when : pool->refill_at;
}

/* Gives a queued call the container that has waited longest, or else a new one. */
static void begin_call(struct pool *pool, struct slot *call)
{
	for (size_t i = 0; i < pool->count && !call->container; i++) {
		if (pool->slots[i].state == WAITING && pool->slots[i].tool == call->tool) {
			call->container = MOVE(pool->slots[i].container);
			pool->slots[i].state = ANSWERED;
		}
	}
	struct error err;
	if (!call->container &&
	    project_sandbox_start(pool->box, pool->profiles[call->tool], pool->options.work,
				  &call->container, &err) < 0) {
		deliver(pool, call, protocol_failure("engine", err.text));
		return;
	}
	call->state = BUSY;
	protocol_send(call->container, pool->box->project->manifest->tools[call->tool].name,
		      call->args);
	json_object_put(MOVE(call->args));
	put_off_refill(pool, QUIET_SECONDS);
}

/* An exit takes far longer to report than an answer, so the answer goes out first when it can. */
static void check_call(struct pool *pool, struct slot *slot)
{
	struct container *container = slot->container;
	struct tool_result result = { 0 };
	if (container->ended) {
		result = protocol_result(&container->outcome);
	} else {
		bool grown = container->outcome.out.length > slot->examined;
		slot->examined = container->outcome.out.length;
		if (!grown || !protocol_answer(&container->outcome.out, &result) ||
		    !container_memory_held(container)) {
			tool_result_free(&result);
			return;
		}
	}
	deliver(pool, slot, result);
	put_off_refill(pool, QUIET_SECONDS);
}

static void tend(struct pool *pool)
{
	for (size_t i = 0; i < pool->count; i++)
		if (pool->slots[i].state == BUSY && pool->slots[i].container)
			check_call(pool, &pool->slots[i]);

	for (size_t i = pool->count; i-- > 0;) {
		const struct slot *slot = &pool->slots[i];
		bool ended = slot->container && slot->container->ended;
		if (slot->state == WAITING && ended)
			put_off_refill(pool, RETRY_SECONDS);
		if (ended || (slot->state == ANSWERED &&
			      (!slot->container || clock_now() > slot->linger_until)))
			remove_slot(pool, i);
	}

	size_t busy = count_slots(pool, BUSY, SIZE_MAX);
	for (size_t i = 0; i < pool->count && busy < pool->options.jobs; i++) {
		if (pool->slots[i].state == QUEUED) {
			begin_call(pool, &pool->slots[i]);
			busy += pool->slots[i].state == BUSY;
		}
	}
}

/* The tool with the fewest waiting containers, the last used first; SIZE_MAX if none is short. */
static size_t neediest(const struct pool *pool, size_t *waiting)
{
	size_t best = SIZE_MAX;
	*waiting = pool->options.depth;
	for (size_t tool = 0; tool < tool_count(pool); tool++) {
		size_t count = pool->profiles[tool] ? count_slots(pool, WAITING, tool) : SIZE_MAX;
		if (count < *waiting || (count == *waiting && best != SIZE_MAX &&
					 pool->last_used[tool] > pool->last_used[best])) {
			best = tool;
			*waiting = count;
		}
	}
	return best;
}

/* With more tools than room, one that was just used takes the place of the longest unused. */
static bool make_room(struct pool *pool, size_t tool, size_t waiting)
{
	if (count_slots(pool, WAITING, SIZE_MAX) < WAITING_MAX || pool->options.depth > WAITING_MAX)
		return true;
	size_t stalest = SIZE_MAX;
	double time = waiting ? 0 : pool->last_used[tool];
	for (size_t i = 0; i < pool->count; i++) {
		if (pool->slots[i].state == WAITING &&
		    pool->last_used[pool->slots[i].tool] < time) {
			time = pool->last_used[pool->slots[i].tool];
			stalest = i;
		}
	}
	if (stalest != SIZE_MAX)
		remove_slot(pool, stalest);
	return stalest != SIZE_MAX;
}

/* Starts at most one container. Returns how long to sleep before the next, in ms. */
static int refill(struct pool *pool)
{
	size_t waiting, tool = neediest(pool, &waiting);
	if (tool == SIZE_MAX || count_slots(pool, QUEUED, SIZE_MAX))
		return -1;
	if (clock_now() < pool->refill_at)
		return clock_poll_timeout(pool->refill_at);
	if (!make_room(pool, tool, waiting))
		return -1;

	struct error ignored;
	struct container *container = NULL;
	if (project_sandbox_start_ahead(pool->box, pool->profiles[tool], pool->options.work,
					&container, &ignored) < 0)
		put_off_refill(pool, RETRY_SECONDS);
	else
		*APPEND(pool->slots, pool->count) = (struct slot){ WAITING, tool, container };
	return 0;
}

int pool_step(struct pool *pool, struct pollfd *extra, size_t extra_count, struct error *err)
{
	tend(pool);
	int timeout = refill(pool);
	if (count_slots(pool, ANSWERED, SIZE_MAX) && (timeout < 0 || timeout > 100))
		timeout = 100;

	AUTO(free) struct container **all = xcalloc(pool->count, sizeof(struct container *));
	size_t count = 0;
	for (size_t i = 0; i < pool->count; i++)
		if (pool->slots[i].container)
			all[count++] = pool->slots[i].container;
	TRY(containers_poll(all, count, extra, extra_count, timeout, err));
	tend(pool);
	return 0;
}
