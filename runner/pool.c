#include "runner/pool.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "runner/spares.h"

#include <malloc.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#define CLEAR_SECONDS 0.0005
#define BACKLOG_LIMIT (16 * MIB)
/* A keeper is a fork, and would hold on to all that snug has in memory for as long as it waits. */
#define REFILL_MEMORY MIB
/* What a call takes besides its arguments, generously. */
#define CALL_BYTES 512
#define SPARE_DESCRIPTORS 32

struct job {
	TAILQ_ENTRY(job) links;
	size_t bytes;
	struct ticket ticket;
	char *tool, *args;
	struct container *container; /* NULL while it is queued */
	bool warm;
};

TAILQ_HEAD(calls, job);

struct pool {
	struct catalog *catalog;
	struct pool_options options;
	struct spares spares;
	struct calls queued, running;
	struct calls answered; /* cleared away a moment after their results have been sent */
	size_t running_count, load;
	double clear_at;
	bool swollen; /* the heap has held much since it was last trimmed */
};

struct pool *pool_new(struct catalog *catalog, struct pool_options options)
{
	struct pool *pool = xcalloc(1, sizeof(*pool));
	*pool = (struct pool){ catalog,
			       options,
			       { catalog, options.work, options.depth, options.adapts, SIZE_MAX } };
	TAILQ_INIT(&pool->queued);
	TAILQ_INIT(&pool->running);
	TAILQ_INIT(&pool->answered);
	return pool;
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
	bool fits = pool->options.jobs + spares_room(&pool->spares) <= most;
	pool->options.jobs = MIN(pool->options.jobs, most);
	pool->spares.most = most - pool->options.jobs;
	if (fits)
		return 0;
	feedback.note("the limit of %zu open files leaves room for %zu calls at once and %zu "
		      "waiting containers; raise `ulimit -n` for more",
		      files, pool->options.jobs, pool->spares.most);
	return 0;
}

static void remove_call(struct pool *pool, struct calls *list, struct job *call)
{
	TAILQ_REMOVE(list, call, links);
	pool->running_count -= list == &pool->running;
	pool->load -= call->bytes;
	container_release(call->container);
	json_object_put(call->ticket.id);
	free(call->tool);
	free(call->args);
	free(call);
}

/* NULL stands for any id. Returns their number. */
static size_t remove_calls(struct pool *pool, struct calls *list, struct json_object *id)
{
	size_t count = 0;
	for (struct job *call = TAILQ_FIRST(list), *next; call; call = next) {
		next = TAILQ_NEXT(call, links);
		if (id && !json_object_equal(call->ticket.id, id))
			continue;
		remove_call(pool, list, call);
		count++;
	}
	return count;
}

void pool_free(struct pool *pool)
{
	if (!pool)
		return;
	remove_calls(pool, &pool->answered, NULL);
	remove_calls(pool, &pool->running, NULL);
	remove_calls(pool, &pool->queued, NULL);
	spares_free(&pool->spares);
	free(pool);
}

size_t pool_load(const struct pool *pool)
{
	return pool->load;
}

void pool_submit(struct pool *pool, const char *tool, char *args, struct ticket ticket)
{
	struct job *call = xcalloc(1, sizeof(*call));
	*call = (struct job){ .bytes = CALL_BYTES + strlen(args) +
				       (size_t)json_object_get_string_len(ticket.id),
			      .ticket = ticket,
			      .tool = xstrdup(tool) };
	call->args = args;
	json_object_get(ticket.id);
	TAILQ_INSERT_TAIL(&pool->queued, call, links);
	pool->load += call->bytes;
}

size_t pool_cancel(struct pool *pool, struct json_object *id)
{
	return id ? remove_calls(pool, &pool->running, id) + remove_calls(pool, &pool->queued, id)
		  : 0;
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
	spares_hold_back(&pool->spares);
}

/* `*kind` says which step failed. */
static int try_request(struct pool *pool, struct job *call, bool takes_spare, const char **kind,
		       struct error *err)
{
	*kind = "profile";
	int tool = catalog_find(pool->catalog, call->tool, err);
	TRY(tool);
	*kind = "work";
	TRY(workdir_refresh(pool->options.work, err));
	*kind = "engine";
	call->container = takes_spare ? spares_take(&pool->spares, (size_t)tool) : NULL;
	call->warm = call->container != NULL;
	if (!call->warm)
		TRY(spares_start(&pool->spares, (size_t)tool, &call->container, err));
	protocol_send(call->container, &pool->catalog->box.project->manifest->tools[tool],
		      call->args);
	spares_hold_back(&pool->spares);
	return 0;
}

static void send_request(struct pool *pool, struct job *call, bool takes_spare)
{
	const char *kind;
	struct error err;
	if (try_request(pool, call, takes_spare, &kind, &err) < 0)
		deliver(pool, call, tool_result_failure(kind, err.text));
}

static void begin_call(struct pool *pool)
{
	struct job *call = TAILQ_FIRST(&pool->queued);
	TAILQ_REMOVE(&pool->queued, call, links);
	TAILQ_INSERT_TAIL(&pool->running, call, links);
	pool->running_count++;
	send_request(pool, call, true);
}

static void check_call(struct pool *pool, struct job *call)
{
	if (!call->container->ended)
		return;
	/* One that was started ahead may have failed for a reason that has passed. */
	if (call->warm && call->container->stage != STAGE_RUNNING) {
		container_release(MOVE(call->container));
		send_request(pool, call, false);
	} else {
		deliver(pool, call, tool_result_of(&call->container->outcome));
	}
}

static void collect(struct pool *pool)
{
	for (struct job *call = TAILQ_FIRST(&pool->running), *next; call; call = next) {
		next = TAILQ_NEXT(call, links);
		check_call(pool, call);
	}
	spares_prune(&pool->spares);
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
	if (pool->swollen)
		malloc_trim(0);
	pool->swollen = false;
	return spares_refill(&pool->spares);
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
	struct keepers *released = &pool->catalog->box.engine->keepers;
	keepers_tend(released, SIZE_MAX);
	if (released->count && (timeout < 0 || timeout > KEEPER_CARE_MS))
		timeout = KEEPER_CARE_MS;

	AUTO(free)
	struct container **all =
		xcalloc(pool->running_count + pool->spares.count, sizeof(struct container *));
	size_t count = 0;
	const struct job *call;
	TAILQ_FOREACH(call, &pool->running, links)
		all[count++] = call->container;
	for (size_t i = 0; i < pool->spares.count; i++)
		all[count++] = pool->spares.items[i].container;
	TRY(containers_poll(all, count, extra, extra_count, timeout, err));
	collect(pool);
	return 0;
}
