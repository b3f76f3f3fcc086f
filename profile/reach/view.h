/* The files as a workload sees them. No path or link leads out of its root. */
#pragma once

#include "base/strv.h"

/* All is borrowed. */
struct view {
	int root;
	const char *cwd;
	const char *path, *library_path; /* its PATH and LD_LIBRARY_PATH */
};

/* Opens a regular file to read, or gives a negative errno. The caller frees *real, its true path.
 */
int view_open(const struct view *view, const char *path, char **real);

/* The true path of a folder, or NULL. The caller frees it. */
char *view_folder(const struct view *view, const char *path);

/* Adds a folder's names, sorted. A link counts as both, and either list may be NULL. */
void view_list(const struct view *view, const char *path, struct strv *files, struct strv *folders);

/* The path that execvp() would run for this name, or NULL. The caller frees it. */
char *view_find_program(const struct view *view, const char *name);

/* The part of `path` before its last slash. The caller frees it. */
RETURNS_NONNULL char *path_parent(const char *path);
