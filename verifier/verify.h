/* The gate: a project, or the user's own command, put through every check. */
#pragma once

#include "sandbox/project_sandbox.h"
#include "verifier/results.h"

struct verify_request {
	const char *dir;
	struct engine_choice engine;
	const char *
		profile; /* a file to use in place of the project's or the command's; may be NULL */
	const struct strv *accept; /* ids of checks */
	bool self_test;

	const struct strv
		*command; /* a `docker run ...`; empty for the project. The rest goes with it. */
	bool needs_manifest; /* else one in `dir` counts only if it is there */
	const struct strv *limits; /* what to expect, each NAME=VALUE */
	const char *work_path; /* NULL for /work */
};

struct verify_report {
	struct project_sandbox box; /* a command may have no project */
	struct results results;
	char time[32]; /* set where the results were kept for `snug report` */
};

/* A check that fails is a result, and not an error. `out` needs freeing even on failure. */
MUST_CHECK int verify_run(const struct verify_request *request, struct verify_report *out,
			  struct error *err);

struct json_object *verify_report_to_json(const struct verify_report *report);

void verify_report_free(struct verify_report *report);
AUTO_VALUE(struct verify_report, verify_report_free)
