/* A project's recording: trace, lock, generate, replay, and only then write. */
#pragma once

#include "project/changes.h"
#include "sandbox/project_sandbox.h"
#include "tracer/problem.h"
#include "tracer/summary.h"

struct record_request {
	const char *dir;
	struct engine_choice engine;
	bool exact;
	bool repin; /* take a moved image only if no profile changes */
};

/* How far it got. */
enum record_ending {
	RECORD_CASES_FAILED,
	RECORD_REPIN_REFUSED,
	RECORD_REPLAY_FAILED,
	RECORD_DONE,
};

struct project_recording {
	struct project_sandbox box;
	enum record_ending ending;
	struct problems problems;
	struct strv written;
	/* These stay zero after RECORD_CASES_FAILED. */
	struct lock *previous; /* NULL for a first recording */
	struct changes changes;
	struct call_summary *summaries; /* one for each of changes.tools */
};

/* `out` needs project_recording_free() even on failure. */
MUST_CHECK int record_project(const struct record_request *request, struct project_recording *out,
			      struct error *err);

void project_recording_free(struct project_recording *recording);
AUTO_VALUE(struct project_recording, project_recording_free)
