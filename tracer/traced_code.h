/* The code that ran in a recording, and from that its reach. */
#pragma once

#include "profile/reach/analyser.h"
#include "tracer/wire.h"

struct traced_code {
	struct strv view; /* the texts of WIRE_VIEW */
	struct program *programs; /* sorted */
	size_t program_count;
	struct strv hidden; /* why some code is not among them */
	bool starts_programs;
};

/* Takes in an event, if it is about code. */
void traced_code_add(struct traced_code *code, uint32_t kind, const struct strv *texts);
void traced_code_free(struct traced_code *code);

struct reach_request {
	struct analyser *analyser;
	int root; /* the workload's, or -1 if the tracer could not pass it on */
	const struct usage *seen;
	struct strv *wanted; /* further programs, by name or path; those that are found leave it */
	bool with_shell; /* an unlisted tool has all of its calls, or no use for them */
};

/* Adds to `out`. */
MUST_CHECK int traced_code_reach(const struct traced_code *code, struct reach_request request,
				 struct reach *out, struct error *err);
