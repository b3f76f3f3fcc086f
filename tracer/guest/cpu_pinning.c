#include "tracer/guest/cpu_pinning.h"

#include "base/alloc.h"
#include "base/clock.h"

#define QUICK_GAP 300e-6
#define QUICK_STOPS 4
#define STOPS_PER_TICK 16
/* After this many ticks all are let go, so that the scheduler can find a less busy CPU. */
#define TICKS_PER_CPU 25

static struct task *held[256];
static size_t held_count;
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
	if (!held_count)
		sched_setaffinity(0, sizeof(tracer_cpus), &tracer_cpus);
}

static void hold(struct task *task)
{
	AUTO(free) cpu_set_t *own = xcalloc(1, sizeof(*own));
	task->never_hold = true;
	if (sched_getaffinity(task->tid, sizeof(*own), own) < 0 || CPU_COUNT(own) == 1 ||
	    (!held_count && !pin_tracer()))
		return;
	if (sched_setaffinity(task->tid, sizeof(shared_cpu), &shared_cpu) < 0) {
		unpin_tracer_if_alone();
		return;
	}
	task->never_hold = false;
	task->own_cpus = MOVE(own);
	task->tick_stops = STOPS_PER_TICK;
	held[held_count++] = task;
}

/* Alone on the tracer's CPU a task competes with no one, and while stepped it cannot peek unseen.
 */
static bool costs_nothing(const struct task *task, size_t held_if_alone)
{
	return held_count == held_if_alone && task->stepped;
}

bool hold_note_stop(struct task *task)
{
	if (task->own_cpus) {
		task->tick_stops++;
	} else if (!task->never_hold) {
		double now = clock_now();
		task->quick_stops = now - task->last_stop < QUICK_GAP ? task->quick_stops + 1 : 0;
		task->last_stop = now;
		if ((task->quick_stops >= QUICK_STOPS || costs_nothing(task, 0)) &&
		    held_count < COUNT(held))
			hold(task);
	}
	return held_count > 0;
}

void hold_release(struct task *task)
{
	task->quick_stops = 0;
	if (!task->own_cpus)
		return;
	sched_setaffinity(task->tid, sizeof(*task->own_cpus), task->own_cpus);
	free(MOVE(task->own_cpus));
	size_t at = 0;
	while (held[at] != task)
		at++;
	held[at] = held[--held_count];
	unpin_tracer_if_alone();
}

void hold_release_all(void)
{
	while (held_count)
		hold_release(held[0]);
}

bool hold_tick(void)
{
	if (++ticks >= TICKS_PER_CPU)
		hold_release_all();
	for (size_t i = held_count; i-- > 0;) {
		struct task *task = held[i];
		if (task->tick_stops < STOPS_PER_TICK && !costs_nothing(task, 1))
			hold_release(task);
		task->tick_stops = 0;
	}
	return held_count > 0;
}
