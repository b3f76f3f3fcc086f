/* What the tracer does at each kind of stop. */
#pragma once

#include "tracer/guest/channel.h"
#include "tracer/guest/task.h"

void stop_init(const struct plan *given);

/* Deals with a stop that waitpid() reported, and resumes the task. */
void stop_handle(struct task *task, int status);

/* Drops a task that has ended. */
void stop_forget(struct task *task);
