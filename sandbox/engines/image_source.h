/* Images outside an engine's own store, read through skopeo. */
#pragma once

#include "sandbox/image.h"

#define IMAGE_TRANSFER_TIMEOUT 3600

struct image_source {
	char *transport, *path, *name; /* skopeo's three parts; a registry has no path */
	char *version; /* changes whenever the image may have; NULL if that cannot be told */
	bool insecure; /* a registry on loopback, which Docker also trusts without TLS */
};

/* `reference` is oci:DIR[:TAG], docker-archive:FILE, or a name in a registry. */
MUST_CHECK int source_open(const char *reference, struct image_source *out, struct error *err);
void source_close(struct image_source *source);
AUTO_VALUE(struct image_source, source_close)

/* Reads the image's config from the cache; fails unless this version has been described before. */
MUST_CHECK int source_recall(const struct image_source *source, struct image **out,
			     struct error *err);

/* Reads it from the cache, or else from the source. */
MUST_CHECK int source_describe(const struct image_source *source, struct image **out,
			       struct error *err);

/* Copies the image to a skopeo destination. */
MUST_CHECK int source_copy(const struct image_source *source, const char *destination,
			   struct error *err);
