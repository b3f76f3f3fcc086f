/* A fresh work directory for one case. */
#pragma once

#include "project/manifest.h"

/*
 * Creates `path` for the sandbox's user and fills it from the case, which may be NULL: first its
 * fixture beneath `project_dir`, then its files. No link is followed, on either side.
 */
MUST_CHECK int fixture_create(const char *path, const struct tool_case *tool_case,
			      const char *project_dir, struct error *err);
