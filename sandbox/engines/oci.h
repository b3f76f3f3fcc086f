/* The parts of the daemonless engine. */
#pragma once

#include "sandbox/engines/driver.h"

extern const struct driver driver_oci;

/* The runtime's config.json for a container. */
MUST_CHECK int oci_spec(const struct launch *launch, struct json_object **out, struct error *err);

/* Reads such a file back. */
MUST_CHECK int oci_inspect(const struct engine *engine, const char *dir, const char *id,
			   struct inspection *out, struct error *err);

/* Finds an image and unpacks it into the cache, unless it is there already. */
MUST_CHECK int oci_resolve(struct engine *engine, const char *reference, struct image **out,
			   struct error *err);

struct image *oci_recall(const char *identity);
