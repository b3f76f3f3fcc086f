/* Traces the user's own command, once, with its streams, terminal and signals passed through. */
#pragma once

#include "tracer/trace.h"

struct once {
	struct trace trace;
	int status;
	char *trouble; /* a limit that ended or hurt it, or NULL */
	bool has_health;
};

void once_free(struct once *once);
AUTO_VALUE(struct once, once_free)

/* Takes out the options that would detach the command from snug, and gives their names. */
void once_adapt_command(struct run_command *command, struct strv *dropped);

/* A trace that did not see the run to its end is an error in both of these. */
MUST_CHECK int once_in_container(struct engine *engine, struct run_command *command,
				 struct trace_plan plan, const int stdio[3], struct once *out,
				 struct error *err);

MUST_CHECK int once_on_host(const struct strv *argv, struct trace_plan plan, const int stdio[3],
			    struct once *out, struct error *err);
