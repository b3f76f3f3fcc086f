/*
 * Makes a stopped task install the filter of seen calls, by having it make a few calls of ours
 * before its own. From then on it runs at full speed, and stops only for something new.
 */
#pragma once

#include "tracer/guest/task.h"

/* At the entry of a native call. Returns false if nothing was started. */
bool inject_begin(struct task *task);

/* At the exit of each of our calls. task->injection is NULL again once all is done. */
void inject_continue(struct task *task, int64_t result);
