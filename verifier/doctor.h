/* What this host can enforce, and how to mend what it cannot. */
#pragma once

#include "sandbox/engine.h"

struct diagnosis {
	const char *name; /* "host", an engine, or "tracing" */
	char *detail;
	const char *fix; /* NULL when all is well */
};

struct doctor_report {
	struct diagnosis *items;
	size_t count;
	const char *engine; /* the one that snug would use, or NULL */
	bool ok;
};

/* Tries the chosen engine, or all of them. `out` needs doctor_report_free() even on failure. */
MUST_CHECK int doctor_examine(struct engine_choice choice, struct doctor_report *out,
			      struct error *err);

void doctor_report_free(struct doctor_report *report);
AUTO_VALUE(struct doctor_report, doctor_report_free)
