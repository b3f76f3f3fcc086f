/* Work directories that keep state between calls. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Why an absolute, resolved path must never be a work directory, or NULL. */
const char *workdir_objection(const char *path);

/*
 * Makes `path` ready to be mounted at /work and gives its resolved name. It must be new, empty, or
 * a folder that was adopted before. Nothing inside it is read or changed.
 */
MUST_CHECK int workdir_adopt(const char *path, char **out, struct error *err);

/* A work directory that outlives single containers. Zero is none. */
struct workdir {
	char *path;
	pid_t janitor; /* removes a private one when its line closes, so even after SIGKILL */
	int line;
};

/* Adopts `path`, or for NULL makes a private folder that lasts until it is released. */
MUST_CHECK int workdir_open(const char *path, struct workdir *out, struct error *err);
void workdir_release(struct workdir *work);
AUTO_VALUE(struct workdir, workdir_release)
