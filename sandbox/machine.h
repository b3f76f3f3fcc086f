/* What makes the sandbox a machine that programs can use: a user, a home, a name, an environment.
 */
#pragma once

#include "sandbox/guest_paths.h"
#include "sandbox/sandbox.h"

#define SANDBOX_USER "sandbox"
#define SANDBOX_HOSTNAME "sandbox"
/* Where it hides nothing of the image's. */
#define SANDBOX_HOME GUEST_ROOT "/home"

/* The files in /etc that snug provides. */
extern const char *const machine_files[];

/*
 * Makes those files for an image, unless they are there. They go into the engine's own copy of the
 * image if it has one, and else into a folder to mount them from, which becomes image->etc.
 */
MUST_CHECK int machine_prepare(const struct sandbox *sandbox, struct image *image,
			       struct error *err);

/* Adds NAME=VALUE for each variable that goes on top of the image's own. */
void machine_environment(const struct sandbox *sandbox, struct strv *out);
