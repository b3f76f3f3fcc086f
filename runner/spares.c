#include "runner/spares.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "runner/briefing.h"

#include <string.h>
#include <sys/param.h>

#define WAITING_MAX 32
#define QUIET_SECONDS 0.005
#define RETRY_SECONDS 1.0
/* A tool is in heavy use for this long after a call found none of its containers ready. */
#define HEAVY_SECONDS 2.0
/* Each takes over a MiB, and with an engine's client tens, which an idle session gives back. */
#define IDLE_SECONDS 60.0

struct demand {
	double last_used, heavy_until;
};

static const struct manifest *manifest_of(const struct spares *spares)
{
	return spares->catalog->box.project->manifest;
}

size_t spares_room(const struct spares *spares)
{
	size_t room = 0;
	for (size_t i = 0; i < manifest_of(spares)->tool_count; i++)
		room += tool_is_callable(&manifest_of(spares)->tools[i]) ? spares->depth : 0;
	return MIN(spares->depth <= WAITING_MAX ? MIN(room, WAITING_MAX) : room, spares->most);
}

int spares_start(const struct spares *spares, size_t tool, struct container **out,
		 struct error *err)
{
	const struct catalog *catalog = spares->catalog;
	struct sandbox sandbox =
		project_sandbox_for_answer(&catalog->box, manifest_of(spares)->tools[tool].name,
					   catalog->profiles[tool], spares->work);
	sandbox.socketless = catalog->socketless[tool];
	sandbox.limits.answer = briefing_answer_limit(catalog->box.project);
	return container_start(&sandbox, out, err);
}

static struct container *take_at(struct spares *spares, size_t index)
{
	struct spare *spare = &spares->items[index];
	struct container *container = spare->container;
	memmove(spare, spare + 1, (--spares->count - index) * sizeof(*spare));
	return container;
}

static void release_all(struct spares *spares)
{
	while (spares->count)
		container_release(take_at(spares, spares->count - 1));
	free(MOVE(spares->demands));
}

static void follow_edition(struct spares *spares)
{
	if (spares->demands && spares->edition == spares->catalog->edition)
		return;
	release_all(spares);
	spares->edition = spares->catalog->edition;
	spares->demands = xcalloc(manifest_of(spares)->tool_count, sizeof(*spares->demands));
	spares->last_call = clock_now();
}

struct container *spares_take(struct spares *spares, size_t tool)
{
	follow_edition(spares);
	struct container *container = NULL;
	for (size_t i = 0; i < spares->count && !container; i++)
		if (spares->items[i].tool == tool)
			container = take_at(spares, i);
	struct demand *demand = &spares->demands[tool];
	double now = spares->last_call = demand->last_used = clock_now();
	if (!container || container->stage == STAGE_STARTING || now < demand->heavy_until)
		demand->heavy_until = now + HEAVY_SECONDS;
	return container;
}

static void put_off(struct spares *spares, double seconds)
{
	spares->refill_at = MAX(clock_now() + seconds, spares->refill_at);
}

void spares_hold_back(struct spares *spares)
{
	put_off(spares, QUIET_SECONDS);
}

static double sleeps_at(const struct spares *spares)
{
	return spares->adapts ? spares->last_call + IDLE_SECONDS : 0;
}

static size_t wanted(const struct spares *spares, size_t tool, double now)
{
	if (!spares->catalog->profiles[tool] || (sleeps_at(spares) > 0 && now > sleeps_at(spares)))
		return 0;
	return spares->adapts && now > spares->demands[tool].heavy_until ? 1 : spares->depth;
}

static size_t *count_waiting(const struct spares *spares)
{
	size_t *counts = xcalloc(manifest_of(spares)->tool_count, sizeof(*counts));
	for (size_t i = 0; i < spares->count; i++)
		counts[spares->items[i].tool]++;
	return counts;
}

void spares_prune(struct spares *spares)
{
	follow_edition(spares);
	AUTO(free) size_t *counts = count_waiting(spares);
	double now = clock_now();
	for (size_t i = spares->count; i-- > 0;) {
		struct spare spare = spares->items[i];
		if (spare.container->ended)
			put_off(spares, RETRY_SECONDS);
		else if (counts[spare.tool] <= wanted(spares, spare.tool, now))
			continue;
		counts[spare.tool]--;
		container_release(take_at(spares, i));
	}
}

/* The tool with the fewest waiting containers, the last used first; SIZE_MAX if none is short. */
static size_t neediest(const struct spares *spares, size_t *waiting)
{
	AUTO(free) size_t *counts = count_waiting(spares);
	size_t best = SIZE_MAX;
	double now = clock_now();
	for (size_t tool = 0; tool < manifest_of(spares)->tool_count; tool++)
		if (counts[tool] < wanted(spares, tool, now) &&
		    (best == SIZE_MAX || counts[tool] < counts[best] ||
		     (counts[tool] == counts[best] &&
		      spares->demands[tool].last_used > spares->demands[best].last_used)))
			best = tool;
	*waiting = best == SIZE_MAX ? 0 : counts[best];
	return best;
}

/* With more tools than room, one that was just used takes the place of the longest unused. */
static bool make_room(struct spares *spares, size_t tool, size_t waiting)
{
	if (spares->count < spares_room(spares))
		return true;
	size_t stalest = SIZE_MAX;
	double time = waiting ? 0 : spares->demands[tool].last_used;
	for (size_t i = 0; i < spares->count; i++) {
		if (spares->demands[spares->items[i].tool].last_used < time) {
			time = spares->demands[spares->items[i].tool].last_used;
			stalest = i;
		}
	}
	if (stalest != SIZE_MAX)
		container_release(take_at(spares, stalest));
	return stalest != SIZE_MAX;
}

/* When there may next be some to let go of. */
static int until_surplus(const struct spares *spares)
{
	double now = clock_now(), next = spares->count ? sleeps_at(spares) : 0;
	for (size_t i = 0; spares->adapts && i < spares->count; i++) {
		double until = spares->demands[spares->items[i].tool].heavy_until;
		if (until > now && (next == 0 || until < next))
			next = until;
	}
	return next > 0 ? clock_poll_timeout(next) : -1;
}

int spares_refill(struct spares *spares)
{
	if (clock_now() < spares->refill_at)
		return clock_poll_timeout(spares->refill_at);
	spares_prune(spares);
	size_t waiting, tool = neediest(spares, &waiting);
	if (tool == SIZE_MAX || !make_room(spares, tool, waiting))
		return until_surplus(spares);

	struct error ignored;
	struct container *container = NULL;
	if (spares_start(spares, tool, &container, &ignored) < 0)
		put_off(spares, RETRY_SECONDS);
	else
		*APPEND(spares->items, spares->count) = (struct spare){ tool, container };
	return 0;
}

void spares_free(struct spares *spares)
{
	release_all(spares);
	free(spares->items);
}
