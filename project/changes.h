/* What a new recording changes, for the person who reviews it. */
#pragma once

#include "project/project.h"

/*
 * Compares the project's new lock with `previous`, which may be NULL, and the profiles that it
 * generates with those on disk. Gives a list with an object for each tool:
 *
 *   {"name", "size", "previous_size", "changed", "gained": [...], "lost": [...], "now_seen": [...]}
 *
 * Each call in those lists has "syscall" and "origin", and "program" and "stack" if it was seen.
 * `*changed` says whether any profile would be different.
 */
MUST_CHECK int changes_describe(const struct project *project, const struct lock *previous,
				struct json_object **out, bool *changed, struct error *err);
