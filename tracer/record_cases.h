/* Recording a project's cases, and replaying them under profiles. */
#pragma once

#include "project/project.h"
#include "sandbox/sandbox.h"
#include "tracer/problem.h"

/* One for each tool, in the manifest's order. */
struct recorded_tools {
	struct recorded_tool *items;
	size_t count;
};

void recorded_tools_free(struct recorded_tools *tools);
AUTO_VALUE(struct recorded_tools, recorded_tools_free)

/* Traces every case in `sandbox`. Cases that fail, or make a guarded call, go in `problems`. */
MUST_CHECK int record_cases(const struct project *project, const struct sandbox *sandbox,
			    bool with_reach, struct recorded_tools *tools,
			    struct problems *problems, struct error *err);

/*
 * Runs every case, untraced, under its tool's entry in `profiles`; a NULL entry skips the tool.
 * A second run under the tracer finds the denials: for every case with `audit_all`, else only for
 * those that failed.
 */
MUST_CHECK int replay_cases(const struct project *project, const struct sandbox *sandbox,
			    char *const *profiles, bool audit_all, struct problems *problems,
			    struct error *err);
