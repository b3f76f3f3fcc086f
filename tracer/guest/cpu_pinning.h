/*
 * A stop costs several times more when tracer and task wake each other across CPUs. So a task that
 * is stopping in quick succession is pinned to the tracer's CPU. It is let go when it calms down,
 * and before any call through which it could notice or pass on the narrower set of CPUs.
 */
#pragma once

#include "tracer/guest/task.h"

#define PINNING_TICK_US 4000

/* Notes a stop. Returns whether any task is pinned, so that pinning_tick() is wanted. */
bool pinning_note_stop(struct task *task);

/* Returns whether any task is still pinned. */
bool pinning_tick(void);

void pinning_release(struct task *task);
void pinning_release_all(void);
