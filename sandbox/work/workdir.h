/* Work directories that keep state between calls. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Why an absolute, resolved path must never be a work directory, or NULL. */
const char *workdir_objection(const char *path);

/* A work directory that outlives single containers. Zero is none. */
struct workdir {
	char *path;
	int adopted; /* the user's folder, held open so that no rename can change which it is */
	pid_t janitor; /* removes a private one when its line closes, so even after SIGKILL */
	int line;
};

/*
 * Makes `path` ready to be mounted at /work. It must be new, empty, or a folder that was used so
 * before, and nothing inside it is read or changed. For NULL, makes a private folder.
 */
MUST_CHECK int workdir_open(const char *path, struct workdir *out, struct error *err);

/* Removes a private folder. The user's gets mode 0700 again, whatever a tool made of it. */
void workdir_release(struct workdir *work);
AUTO_VALUE(struct workdir, workdir_release)
