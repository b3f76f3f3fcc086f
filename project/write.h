/* Writing a project's files. */
#pragma once

#include "project/project.h"

/*
 * Writes the profiles and, if `with_lock`, the lock. All are on disk before the first is moved into
 * place. Files that already have the right content are left alone; the others go in `written`.
 * Profiles of tools in `previous` that are gone from the manifest are removed.
 */
MUST_CHECK int project_write(const struct project *project, bool with_lock,
			     const struct lock *previous, struct strv *written, struct error *err);

/* Writes the profiles of the project in `dir` from its lock and manifest. */
MUST_CHECK int project_generate(const char *dir, struct strv *written, struct error *err);

/*
 * Adds entries, each a JSON text, to the manifest's `allow` and keeps the rest as it is written.
 * If there is a lock, the profiles change with it, or nothing does.
 */
MUST_CHECK int project_add_allow(const struct project *project, const struct strv *entries,
				 struct error *err);
