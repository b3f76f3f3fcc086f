/* A first manifest for an image that nobody has described yet. */
#pragma once

#include "sandbox/engine.h"

/* The builtin entrypoint's three tools, with only the cases that work in any image. */
struct json_object *first_manifest_generic(const char *reference);

/* The same, plus those of a few ordinary commands that turn out to work in this image. */
MUST_CHECK int first_manifest_for_image(const char *reference, const char *dir,
					struct engine_choice choice, struct json_object **out,
					struct error *err);
