/* What a new recording changes, for the person who reviews it. */
#pragma once

#include "project/project.h"

enum call_change_kind {
	CALL_GAINED,
	CALL_LOST,
	CALL_NOW_SEEN, /* it was allowed before, but no case had made it */
	CALL_CHANGE_KINDS
};

struct call_change {
	enum call_change_kind kind;
	const struct syscall *call;
	enum origin origin; /* ORIGIN_NONE for a lost call */
	const struct sighting *seen; /* in one of the two locks; NULL if no case made it */
	const struct sighting *reached; /* otherwise, the code that can make it; may be NULL */
};

struct tool_change {
	size_t size, previous_size;
	bool is_new; /* there was no profile to compare with */
	bool changed;
	struct call_change *calls; /* by kind, and within one each call at most once */
	size_t call_count;
};

struct changes {
	struct tool_change *tools; /* in the manifest's order */
	size_t tool_count;
	size_t size; /* of seccomp.json */
	bool changed; /* any profile would be different */
};

/*
 * Compares the project's new lock with `previous`, which may be NULL, and the profiles that it
 * generates with those on disk. `out` needs changes_free() even on failure.
 */
MUST_CHECK int changes_find(const struct project *project, const struct lock *previous,
			    struct changes *out, struct error *err);

void changes_free(struct changes *changes);
