/* One container, put through the checks. */
#pragma once

#include "sandbox/project_sandbox.h"
#include "verifier/results.h"

/* One profile to put the container under. */
struct tested_profile {
	const char *label; /* names it in details; may be NULL */
	const char *profile; /* its text; NULL for the command's own */
	const char *tool; /* whose allow entries count; NULL for every tool's */
};

struct verification {
	struct sandbox sandbox;
	const struct manifest *manifest; /* may be NULL */
	const struct tested_profile *tested;
	size_t tested_count;
	const char *work_path; /* where the one host folder may be mounted; NULL for /work */
	const struct limits *expected; /* NULL for the sandbox's own */
	const char *only; /* run just this check; NULL for all */
};

/* Inspects and probes. A check that fails is a result, and not an error. */
MUST_CHECK int verify_container(const struct verification *job, struct results *results,
				struct error *err);

/* All that, for each of a project's profiles or for `profile`, and its image, files and cases. */
MUST_CHECK int verify_project(struct project_sandbox *box, const char *profile,
			      struct results *results, struct error *err);

/* Weakens one protection at a time. A result passes if that check went red. */
MUST_CHECK int verify_self_test(struct engine *engine, const struct image *image,
				struct results *results, struct error *err);
