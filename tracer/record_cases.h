/* Recording a project's cases, and replaying them under profiles. */
#pragma once

#include "project/project.h"
#include "sandbox/sandbox.h"
#include "tracer/problem.h"

/* One for each tool, in the manifest's order. */
struct usages {
	struct usage *items;
	size_t count;
};

void usages_free(struct usages *usages);
AUTO_VALUE(struct usages, usages_free)

/* Traces every case in `sandbox`. Cases that fail, or make a guarded call, go in `problems`. */
MUST_CHECK int record_cases(const struct project *project, const struct sandbox *sandbox,
			    bool exact, struct usages *usages, struct problems *problems,
			    struct error *err);

/*
 * Runs every case, untraced, under its tool's entry in `profiles`; a NULL entry skips the tool.
 * A second run under the tracer finds the denials: for every case with `audit_all`, else only for
 * those that failed.
 */
MUST_CHECK int replay_cases(const struct project *project, const struct sandbox *sandbox,
			    char *const *profiles, bool audit_all, struct problems *problems,
			    struct error *err);
