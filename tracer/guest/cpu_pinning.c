#include "tracer/guest/cpu_pinning.h"

#include "base/alloc.h"
#include "base/clock.h"

#define QUICK_GAP 300e-6
#define QUICK_STOPS 4
#define STOPS_PER_TICK 16
/* After this many ticks all are let go, so that the scheduler can find a less busy CPU. */
#define TICKS_PER_CPU 25

static struct task *pinned[256];
static size_t pinned_count;
static cpu_set_t tracer_cpus, shared_cpu;
static unsigned ticks;

static bool pin_tracer(void)
{
	int cpu = sched_getcpu();
	if (cpu < 0 || sched_getaffinity(0, sizeof(tracer_cpus), &tracer_cpus) < 0 ||
	    CPU_COUNT(&tracer_cpus) == 1)
		return false;
	CPU_ZERO(&shared_cpu);
	CPU_SET((size_t)cpu, &shared_cpu);
	ticks = 0;
	return sched_setaffinity(0, sizeof(shared_cpu), &shared_cpu) == 0;
}

static void unpin_tracer_if_alone(void)
{
	if (!pinned_count)
		sched_setaffinity(0, sizeof(tracer_cpus), &tracer_cpus);
}

static void pin(struct task *task)
{
	AUTO(free) cpu_set_t *own = xcalloc(1, sizeof(*own));
	task->never_pin = true;
	if (sched_getaffinity(task->tid, sizeof(*own), own) < 0 || CPU_COUNT(own) == 1 ||
	    (!pinned_count && !pin_tracer()))
		return;
	if (sched_setaffinity(task->tid, sizeof(shared_cpu), &shared_cpu) < 0) {
		unpin_tracer_if_alone();
		return;
	}
	task->never_pin = false;
	task->own_cpus = MOVE(own);
	task->tick_stops = STOPS_PER_TICK;
	pinned[pinned_count++] = task;
}

/* Alone on the tracer's CPU a task competes with no one, and stepped it cannot peek unseen. */
static bool costs_nothing(const struct task *task, size_t pinned_if_alone)
{
	return pinned_count == pinned_if_alone && task->stepped;
}

bool pinning_note_stop(struct task *task)
{
	if (task->own_cpus) {
		task->tick_stops++;
	} else if (!task->never_pin) {
		double now = clock_now();
		task->quick_stops = now - task->last_stop < QUICK_GAP ? task->quick_stops + 1 : 0;
		task->last_stop = now;
		if ((task->quick_stops >= QUICK_STOPS || costs_nothing(task, 0)) &&
		    pinned_count < COUNT(pinned))
			pin(task);
	}
	return pinned_count > 0;
}

void pinning_release(struct task *task)
{
	task->quick_stops = 0;
	if (!task->own_cpus)
		return;
	sched_setaffinity(task->tid, sizeof(*task->own_cpus), task->own_cpus);
	free(MOVE(task->own_cpus));
	size_t at = 0;
	while (pinned[at] != task)
		at++;
	pinned[at] = pinned[--pinned_count];
	unpin_tracer_if_alone();
}

void pinning_release_all(void)
{
	while (pinned_count)
		pinning_release(pinned[0]);
}

bool pinning_tick(void)
{
	if (++ticks >= TICKS_PER_CPU)
		pinning_release_all();
	for (size_t i = pinned_count; i-- > 0;) {
		struct task *task = pinned[i];
		if (task->tick_stops < STOPS_PER_TICK && !costs_nothing(task, 1))
			pinning_release(task);
		task->tick_stops = 0;
	}
	return pinned_count > 0;
}
