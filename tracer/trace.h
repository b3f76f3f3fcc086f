/* The host's side of one traced run. */
#pragma once

#include "profile/policy_input.h"
#include "sandbox/container.h"
#include "tracer/traced_code.h"

/* What the tracer needs beyond the workload's own limits. */
#define TRACER_MEMORY (16 * MIB)
#define TRACER_PIDS 1

struct trace_plan {
	const struct filter *filter; /* its verdicts are enforced */
	bool record; /* note every call, and not just the denied ones */
	bool read_only, await_all; /* see struct wire_plan */
	const struct usage *known; /* from an earlier attempt; may be NULL */
	unsigned patience; /* see struct wire_plan */
	const struct strv *health; /* may be NULL */
};

struct trace {
	struct usage usage;
	struct traced_code code;
	bool complete; /* the tracer saw the run to its end */
	bool late_hot; /* it gave up, to be run again with `usage` as known */
	bool stopping; /* it had passed on a request to stop */
	bool healthy;
	char *failure; /* why the tracer could not work, or NULL */
	char *unseen; /* why it may have missed calls, or NULL */
};

void trace_encode(const struct trace_plan *plan, struct buf *out);

/* Adds what the tracer sent to `trace`. Anything malformed leaves it incomplete. */
void trace_decode(const struct buf *channel, struct trace *trace);

void trace_free(struct trace *trace);
AUTO_VALUE(struct trace, trace_free)

/* Starts the sandbox with its workload under the tracer, and with room for the tracer itself. */
MUST_CHECK int trace_start(const struct sandbox *sandbox, const struct trace_plan *plan,
			   struct container **out, struct error *err);

/* Every unguarded call, and what `input` allows. It has no `resolved`. */
MUST_CHECK int recording_filter(const struct policy_input *input, struct filter **out,
				struct error *err);
