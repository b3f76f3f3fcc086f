#include "sandbox/batch.h"

#include <sched.h>

#define SLOTS_MAX 16

struct slots {
	struct container *running[SLOTS_MAX];
	size_t jobs[SLOTS_MAX];
};

static void slots_release(struct slots *slots)
{
	for (size_t i = 0; i < SLOTS_MAX; i++)
		container_release(slots->running[i]);
}
AUTO_VALUE(struct slots, slots_release)

/* A start spends much of its time waiting on the kernel, and a workload has half a CPU. */
static size_t slot_count(void)
{
	cpu_set_t cpus;
	size_t count = sched_getaffinity(0, sizeof(cpus), &cpus) < 0 ? 1 : (size_t)CPU_COUNT(&cpus);
	return 2 * count + 2 < SLOTS_MAX ? 2 * count + 2 : SLOTS_MAX;
}

int batch_wait(void *batch, struct pollfd *fds, size_t count, struct error *err)
{
	return containers_poll(((struct batch *)batch)->slots->running, SLOTS_MAX, fds, count, -1,
			       err);
}

static int run_all(struct engine *engine, const struct batch *batch, struct slots *slots,
		   struct error *err)
{
	size_t width = slot_count(), next = 0, shown = SIZE_MAX;
	for (;;) {
		size_t busy = 0;
		for (size_t i = 0; i < width; i++) {
			struct container **slot = &slots->running[i];
			if (*slot && (*slot)->ended) {
				int r = batch->finish(batch->context, slots->jobs[i],
						      &(*slot)->outcome, err);
				TRY(r);
				container_release(MOVE(*slot));
				if (r == BATCH_AGAIN)
					TRY(batch->start(batch->context, slots->jobs[i], slot,
							 err));
			}
			while (!*slot && next < batch->count) {
				slots->jobs[i] = next++;
				TRY(batch->start(batch->context, slots->jobs[i], slot, err));
			}
			busy += *slot != NULL;
		}
		if (!busy)
			return 0;
		if (shown != next - busy)
			engine->feedback.progress(batch->activity, shown = next - busy,
						  batch->count);
		/* One may have ended while another's `finish` was waiting. */
		bool any_ended = false;
		for (size_t i = 0; i < width; i++)
			any_ended |= slots->running[i] && slots->running[i]->ended;
		TRY(containers_poll(slots->running, width, NULL, 0, any_ended ? 0 : -1, err));
	}
}

int batch_run(struct engine *engine, struct batch *batch, struct error *err)
{
	AUTO(slots_release) struct slots slots = {};
	batch->slots = &slots;
	int r = run_all(engine, batch, &slots, err);
	batch->slots = NULL;
	return r;
}
