/* The files as a workload sees them. No path or link leads out of its root. */
#pragma once

#include "base/strv.h"

#include <sys/stat.h>

struct view {
	int root; /* borrowed, like the texts that follow */
	const char *cwd;
	const char *path, *library_path; /* its PATH and LD_LIBRARY_PATH */
	struct view_memory *memory;
};

/* Call it once the borrowed fields are set. */
void view_init(struct view *view);
void view_free(struct view *view);
AUTO_VALUE(struct view, view_free)

/* Finds a regular file, or gives a negative errno. The caller frees *real, its true path. */
int view_find(const struct view *view, const char *path, struct stat *status, char **real);

/* Opens a regular file to read, or gives a negative errno. */
int view_open(const struct view *view, const char *path);

/* The true path of a folder, or NULL. The caller frees it. */
char *view_folder(const struct view *view, const char *path);

/* Adds a folder's names, sorted. A link counts as both, and either list may be NULL. */
void view_list(const struct view *view, const char *path, struct strv *files, struct strv *folders);

/* The path that execvp() would run for this name, or NULL. The caller frees it. */
char *view_find_program(const struct view *view, const char *name);

/* The part of `path` before its last slash. The caller frees it. */
RETURNS_NONNULL char *path_parent(const char *path);
