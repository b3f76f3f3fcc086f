/* A manifest's cases as one list. */
#pragma once

#include "project/manifest.h"

/* One case among all of a manifest's. */
struct case_ref {
	const struct tool *tool;
	const struct tool_case *tool_case;
	size_t number; /* within its tool, from 1 */
};

/* Every case, in the manifest's order. The caller frees the array. */
struct case_ref *cases_of(const struct manifest *manifest, size_t *count);
