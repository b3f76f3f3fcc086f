/*
 * A stop costs several times more when tracer and task wake each other across CPUs. So a task that
 * is stopping in quick succession is held on the tracer's CPU. It is let go when it calms down, and
 * before any call through which it could notice or pass on the narrower set of CPUs.
 */
#pragma once

#include "tracer/guest/task.h"

#define HOLD_TICK_US 4000

/* Notes a stop. Returns whether any task is held, so that hold_tick() is wanted. */
bool hold_note_stop(struct task *task);

/* Returns whether any task is still held. */
bool hold_tick(void);

void hold_release(struct task *task);
void hold_release_all(void);
