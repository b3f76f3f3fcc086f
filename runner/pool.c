#include "runner/pool.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"

#include <malloc.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#define WAITING_MAX 32
/* Starting a container takes CPU from the call at hand, so refills wait for a quiet moment. */
#define QUIET_SECONDS 0.005
#define CLEAR_SECONDS 0.0005
#define RETRY_SECONDS 1.0
#define BACKLOG_LIMIT (16 * MIB)
/* A keeper is a fork, and would hold on to all that snug has in memory for as long as it waits. */
#define REFILL_MEMORY MIB
/* What a call takes besides its arguments, generously. */
#define CALL_BYTES 512
#define SPARE_DESCRIPTORS 32

struct job {
	TAILQ_ENTRY(job) links;
	size_t tool, bytes;
	struct json_object *ticket;
	char *args;
	struct container *container; /* NULL while it is queued */
	bool warm;
};

TAILQ_HEAD(calls, job);

struct spare {
	size_t tool;
	struct container *container;
};

struct pool {
	const struct project_sandbox *box;
	struct pool_options options;
	size_t room; /* for waiting containers, of all tools together */
	char **profiles; /* for each tool; NULL for one that takes no calls */
	double *last_used;
	struct calls queued, running;
	struct calls answered; /* cleared away a moment after their results have been sent */
	size_t running_count, load;
	struct spare *spares; /* oldest first */
	size_t spare_count;
	double refill_at, clear_at;
	bool swollen; /* the heap has held much since it was last trimmed */
};

static size_t tool_count(const struct pool *pool)
{
	return pool->box->project->manifest->tool_count;
}

static const char *tool_name(const struct pool *pool, size_t tool)
{
	return pool->box->project->manifest->tools[tool].name;
}

int pool_new(const struct project_sandbox *box, struct pool_options options, struct pool **out,
	     struct error *err)
{
	AUTO(pool_free) struct pool *pool = xcalloc(1, sizeof(*pool));
	*pool = (struct pool){ box, options };
	TAILQ_INIT(&pool->queued);
	TAILQ_INIT(&pool->running);
	TAILQ_INIT(&pool->answered);
	pool->profiles = xcalloc(tool_count(pool), sizeof(char *));
	pool->last_used = xcalloc(tool_count(pool), sizeof(double));
	for (size_t i = 0; i < tool_count(pool); i++) {
		if (!tool_is_callable(&box->project->manifest->tools[i]))
			continue;
		TRY(project_read_profile(box->project, tool_name(pool, i), &pool->profiles[i],
					 err));
		pool->room += options.depth;
	}
	if (options.depth <= WAITING_MAX)
		pool->room = MIN(pool->room, WAITING_MAX);
	*out = MOVE(pool);
	return 0;
}

int pool_fit(struct pool *pool, struct feedback feedback, struct error *err)
{
	size_t files = fd_raise_limit();
	size_t most = (MAX(files, SPARE_DESCRIPTORS) - SPARE_DESCRIPTORS) / CONTAINER_DESCRIPTORS;
	if (!most)
		return error_set(err, -EMFILE,
				 "a limit of %zu open files leaves no room for a container; raise "
				 "`ulimit -n`",
				 files);
	if (pool->options.jobs + pool->room <= most)
		return 0;
	pool->options.jobs = MIN(pool->options.jobs, most);
	pool->room = most - pool->options.jobs;
	feedback.note("the limit of %zu open files leaves room for %zu calls at once and %zu "
		      "waiting containers; raise `ulimit -n` for more",
		      files, pool->options.jobs, pool->room);
	return 0;
}

static struct container *take_spare(struct pool *pool, size_t index)
{
	struct spare *spare = &pool->spares[index];
	struct container *container = spare->container;
	memmove(spare, spare + 1, (--pool->spare_count - index) * sizeof(*spare));
	return container;
}

static void remove_call(struct pool *pool, struct calls *list, struct job *call)
{
	TAILQ_REMOVE(list, call, links);
	pool->running_count -= list == &pool->running;
	pool->load -= call->bytes;
	container_release(call->container);
	json_object_put(call->ticket);
	free(call->args);
	free(call);
}

/* NULL stands for any ticket. */
static void remove_calls(struct pool *pool, struct calls *list, struct json_object *ticket)
{
	for (struct job *call = TAILQ_FIRST(list), *next; call; call = next) {
		next = TAILQ_NEXT(call, links);
		if (!ticket || json_object_equal(call->ticket, ticket))
			remove_call(pool, list, call);
	}
}

void pool_free(struct pool *pool)
{
	if (!pool)
		return;
	remove_calls(pool, &pool->answered, NULL);
	remove_calls(pool, &pool->running, NULL);
	remove_calls(pool, &pool->queued, NULL);
	while (pool->spare_count)
		container_release(take_spare(pool, pool->spare_count - 1));
	for (size_t i = 0; i < tool_count(pool); i++)
		free(pool->profiles[i]);
	free(pool->profiles);
	free(pool->last_used);
	free(pool->spares);
	free(pool);
}

size_t pool_load(const struct pool *pool)
{
	return pool->load;
}

void pool_submit(struct pool *pool, const struct tool *tool, char *args, struct json_object *ticket)
{
	struct job *call = xcalloc(1, sizeof(*call));
	*call = (struct job){ .tool = (size_t)(tool - pool->box->project->manifest->tools),
			      .bytes = CALL_BYTES + strlen(args) +
				       (size_t)json_object_get_string_len(ticket),
			      .ticket = json_object_get(ticket) };
	call->args = args;
	TAILQ_INSERT_TAIL(&pool->queued, call, links);
	pool->load += call->bytes;
	pool->last_used[call->tool] = clock_now();
}

void pool_cancel(struct pool *pool, struct json_object *ticket)
{
	if (!ticket)
		return;
	remove_calls(pool, &pool->running, ticket);
	remove_calls(pool, &pool->queued, ticket);
}

static void put_off_refill(struct pool *pool, double seconds)
{
	pool->refill_at = MAX(clock_now() + seconds, pool->refill_at);
}

static void deliver(struct pool *pool, struct job *call, struct tool_result result)
{
	pool->options.deliver(pool->options.context, call->ticket, &result);
	tool_result_free(&result);
	TAILQ_REMOVE(&pool->running, call, links);
	if (TAILQ_EMPTY(&pool->answered))
		pool->clear_at = clock_now() + CLEAR_SECONDS;
	TAILQ_INSERT_TAIL(&pool->answered, call, links);
	pool->running_count--;
	pool->load -= call->bytes;
	call->bytes = 0;
	put_off_refill(pool, QUIET_SECONDS);
}

static int start(const struct pool *pool, size_t tool, struct container **out, struct error *err)
{
	return project_sandbox_start(pool->box, tool_name(pool, tool), pool->profiles[tool],
				     pool->options.work, out, err);
}

/* Sends the request to the call's container, or to a new one if it has none. */
static void send_request(struct pool *pool, struct job *call)
{
	struct error err;
	if (workdir_check(pool->options.work, &err) < 0) {
		deliver(pool, call, protocol_failure("work", err.text));
	} else if (!call->container && start(pool, call->tool, &call->container, &err) < 0) {
		deliver(pool, call, protocol_failure("engine", err.text));
	} else {
		protocol_send(call->container, &pool->box->project->manifest->tools[call->tool],
			      call->args);
		put_off_refill(pool, QUIET_SECONDS);
	}
}

/* The oldest queued call gets the container that has waited longest. */
static void begin_call(struct pool *pool)
{
	struct job *call = TAILQ_FIRST(&pool->queued);
	TAILQ_REMOVE(&pool->queued, call, links);
	TAILQ_INSERT_TAIL(&pool->running, call, links);
	pool->running_count++;
	for (size_t i = 0; i < pool->spare_count && !call->container; i++)
		if (pool->spares[i].tool == call->tool)
			call->container = take_spare(pool, i);
	call->warm = call->container != NULL;
	send_request(pool, call);
}

static void check_call(struct pool *pool, struct job *call)
{
	if (!call->container->ended)
		return;
	/* One that was started ahead may have failed for a reason that has passed. */
	if (call->warm && call->container->stage != STAGE_RUNNING) {
		call->warm = false;
		container_release(MOVE(call->container));
		send_request(pool, call);
	} else {
		deliver(pool, call, protocol_result(&call->container->outcome));
	}
}

static void collect(struct pool *pool)
{
	for (struct job *call = TAILQ_FIRST(&pool->running), *next; call; call = next) {
		next = TAILQ_NEXT(call, links);
		check_call(pool, call);
	}
	for (size_t i = pool->spare_count; i-- > 0;) {
		if (pool->spares[i].container->ended) {
			container_release(take_spare(pool, i));
			put_off_refill(pool, RETRY_SECONDS);
		}
	}
}

/* The tool with the fewest waiting containers, the last used first; SIZE_MAX if none is short. */
static size_t neediest(const struct pool *pool, size_t *waiting)
{
	AUTO(free) size_t *counts = xcalloc(tool_count(pool), sizeof(*counts));
	for (size_t i = 0; i < pool->spare_count; i++)
		counts[pool->spares[i].tool]++;
	size_t best = SIZE_MAX;
	*waiting = pool->options.depth;
	for (size_t tool = 0; tool < tool_count(pool); tool++) {
		size_t count = pool->profiles[tool] ? counts[tool] : SIZE_MAX;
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
	if (pool->spare_count < pool->room)
		return true;
	size_t stalest = SIZE_MAX;
	double time = waiting ? 0 : pool->last_used[tool];
	for (size_t i = 0; i < pool->spare_count; i++) {
		if (pool->last_used[pool->spares[i].tool] < time) {
			time = pool->last_used[pool->spares[i].tool];
			stalest = i;
		}
	}
	if (stalest != SIZE_MAX)
		container_release(take_spare(pool, stalest));
	return stalest != SIZE_MAX;
}

static size_t memory_in_use(const struct pool *pool)
{
	size_t bytes = pool->load;
	const struct job *call;
	TAILQ_FOREACH(call, &pool->running, links)
		bytes += call->container->outcome.out.length +
			 call->container->outcome.errors.length;
	return bytes;
}

/* Starts at most one container. Returns how long to sleep before the next, in ms. */
static int refill(struct pool *pool, size_t backlog)
{
	bool laden = backlog + memory_in_use(pool) > REFILL_MEMORY;
	pool->swollen |= laden;
	if (laden || !TAILQ_EMPTY(&pool->queued))
		return -1;
	if (clock_now() < pool->refill_at)
		return clock_poll_timeout(pool->refill_at);
	if (pool->swollen)
		malloc_trim(0);
	pool->swollen = false;
	size_t waiting, tool = neediest(pool, &waiting);
	if (tool == SIZE_MAX || !make_room(pool, tool, waiting))
		return -1;

	struct error ignored;
	struct container *container = NULL;
	if (start(pool, tool, &container, &ignored) < 0)
		put_off_refill(pool, RETRY_SECONDS);
	else
		*APPEND(pool->spares, pool->spare_count) = (struct spare){ tool, container };
	return 0;
}

int pool_step(struct pool *pool, struct backlog backlog, struct pollfd *extra, size_t extra_count,
	      struct error *err)
{
	bool starts = !TAILQ_EMPTY(&pool->queued) && backlog.unsent < BACKLOG_LIMIT;
	if (starts || clock_now() > pool->clear_at)
		remove_calls(pool, &pool->answered, NULL);
	/* One that cannot begin has its result at once, and that must be sent first. */
	while (starts && !TAILQ_EMPTY(&pool->queued) && pool->running_count < pool->options.jobs &&
	       TAILQ_EMPTY(&pool->answered))
		begin_call(pool);
	int timeout = TAILQ_EMPTY(&pool->answered) ? refill(pool, backlog.memory) : starts ? 0 : 1;
	struct keepers *released = &pool->box->engine->keepers;
	keepers_tend(released, SIZE_MAX);
	if (released->count && (timeout < 0 || timeout > KEEPER_CARE_MS))
		timeout = KEEPER_CARE_MS;

	AUTO(free)
	struct container **all =
		xcalloc(pool->running_count + pool->spare_count, sizeof(struct container *));
	size_t count = 0;
	const struct job *call;
	TAILQ_FOREACH(call, &pool->running, links)
		all[count++] = call->container;
	for (size_t i = 0; i < pool->spare_count; i++)
		all[count++] = pool->spares[i].container;
	TRY(containers_poll(all, count, extra, extra_count, timeout, err));
	collect(pool);
	return 0;
}
