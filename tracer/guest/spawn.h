/* Starts a program as a traced child that is bound by the plan's verdicts. */
#pragma once

#include "tracer/guest/channel.h"

#include <signal.h>

struct spawned {
	pid_t pid;
	int failure; /* a pipe that carries the reason if the program did not start */
};

/* `mask` is the signal mask for the child. With `quiet`, its three streams are /dev/null. */
struct spawned spawn(const struct plan *plan, char *const *argv, const sigset_t *mask, bool quiet);
