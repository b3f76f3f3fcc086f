/* The files as a workload sees them. No path or link leads out of its root. */
#pragma once

#include "base/strv.h"

#include <sys/stat.h>

/* All is borrowed. */
struct view {
	int root;
	const char *root_path; /* fd_path() of it */
	const char *cwd;
	const char *path, *library_path; /* its PATH and LD_LIBRARY_PATH */
};

/* A regular file that has been found, but not opened. */
struct view_file {
	int handle;
	struct stat status;
	char *path; /* the true one; NULL until it is found */
};

/* Gives 0 or a negative errno. */
int view_find(const struct view *view, const char *path, struct view_file *out);

/* Gives a descriptor to read it through, or a negative errno. */
int view_file_open(const struct view_file *file);

void view_file_free(struct view_file *file);
AUTO_VALUE(struct view_file, view_file_free)

/* Both steps at once. */
int view_open(const struct view *view, const char *path);

/* The true path of a folder, or NULL. The caller frees it. */
char *view_folder(const struct view *view, const char *path);

/* Adds a folder's names, sorted. A link counts as both, and either list may be NULL. */
void view_list(const struct view *view, const char *path, struct strv *files, struct strv *folders);

/* The path that execvp() would run for this name, or NULL. The caller frees it. */
char *view_find_program(const struct view *view, const char *name);

/* What the kernel calls an open file. The caller frees it. */
RETURNS_NONNULL char *fd_path(int fd);

/* The part of `path` before its last slash. The caller frees it. */
RETURNS_NONNULL char *path_parent(const char *path);
