/* The parts of the daemonless engine. */
#pragma once

#include "sandbox/engines/driver.h"

extern const struct driver driver_oci;

/* The runtime's config.json for a container, with its mount points made ready. */
MUST_CHECK int oci_spec(const struct launch *launch, struct json_object **out, struct error *err);

/* Does the part of that which depends on the profile alone, for keepers that are forked later. */
void oci_resolve_ahead(const struct sandbox *sandbox);

#define STAGE_NETWORK "network"

/* Sets engine->stage and the fields that go with it, unless they are set. */
MUST_CHECK int oci_stage_prepare(struct engine *engine, bool needs_network, struct error *err);

/* Reads such a file back. */
MUST_CHECK int oci_inspect(const struct engine *engine, const char *dir, const char *id,
			   struct inspection *out, struct error *err);

/* Finds an image and unpacks it into the cache, unless it is there already. */
MUST_CHECK int oci_resolve(struct engine *engine, const char *reference, struct image **out,
			   struct error *err);

struct image *oci_recall(const char *identity);

/*
 * Containers share an unpacked root, and a runtime fails if another creates the same mount point at
 * the same moment. This creates it beforehand; `source` tells whether it must be a file, and is
 * NULL for a folder. A path that leads through a link is left to the runtime. A new folder gets
 * `mode` unless that is 0, since runc 1.1 gives a tmpfs the mode of the folder beneath.
 */
void oci_prepare_mount_point(const struct image *image, const char *source, const char *target,
			     mode_t mode);
