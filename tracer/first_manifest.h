/* A first manifest for an image that nobody has described yet. */
#pragma once

#include "sandbox/engine.h"

/*
 * Writes the builtin entrypoint's tools and the image's own command into `dir`, with those of a few
 * ordinary cases that turn out to work in the image, and gives the file's path. An image that
 * cannot be tried gets the cases that work in any, and a note. A manifest that exists is -EEXIST.
 */
MUST_CHECK int first_manifest_write(const char *reference, const char *dir,
				    struct engine_choice choice, char **path, struct error *err);
