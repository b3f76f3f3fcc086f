/* Traces the user's own command, once, with its streams, terminal and signals passed through. */
#pragma once

#include "tracer/trace.h"

struct command_trace {
	struct trace trace;
	int status;
	char *trouble; /* a limit that ended or hurt it, or NULL */
	bool has_health;
	struct container *container; /* it has ended, but its files are there; NULL on the host */
};

void command_trace_free(struct command_trace *traced);
AUTO_VALUE(struct command_trace, command_trace_free)

/* Parses a `docker run ...`, and takes out the options that would detach it from snug. */
MUST_CHECK int command_trace_prepare(const struct strv *words, struct feedback feedback,
				     struct run_command *command, struct engine **engine,
				     struct error *err);

/* A trace that did not see the run to its end is an error in both of these. */
MUST_CHECK int command_trace_in_container(struct engine *engine, struct run_command *command,
					  struct trace_plan plan, const int stdio[3],
					  struct command_trace *out, struct error *err);

MUST_CHECK int command_trace_on_host(const struct strv *argv, struct trace_plan plan,
				     const int stdio[3], struct command_trace *out,
				     struct error *err);
