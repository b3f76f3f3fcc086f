/* An image as an engine resolved it. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

struct json_object;

struct image {
	char *handle; /* what the engine starts: an immutable id or an unpacked root, never a tag */
	char *identity; /* a digest of the layers and execution config; equal in every store */
	char *platform;
	struct strv layers;
	struct strv digests; /* the names by digest that this store knows */
	struct strv entrypoint, command, env, volumes;
	struct strv health; /* the health check's argv, if there is one */
	char *workdir;
	bool has_workdir; /* else that is "/" */
	char *etc; /* see machine_prepare(); may be NULL */
	char *source; /* the JSON that all this was read from */
};

/* Reads an OCI image config, or one entry of `docker image inspect`. The caller sets `handle`. */
MUST_CHECK int image_from_json(struct json_object *json, struct image **out, struct error *err);

void image_free(struct image *image);
AUTO_POINTER(struct image, image_free)
