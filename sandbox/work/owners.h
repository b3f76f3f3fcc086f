/*
 * For snug as root: gives the files in a work directory to the sandbox's user, also those that are
 * added later. No link is followed and no other filesystem entered. A file with several names keeps
 * its owner, since another of them may be outside.
 */
#pragma once

#include "base/error.h"

struct owners;

/* Borrows `dir`. With `watch`, an update looks only at what has changed since the last. */
RETURNS_NONNULL struct owners *owners_new(int dir, const char *path, bool watch);

MUST_CHECK int owners_update(struct owners *owners, struct error *err);

void owners_free(struct owners *owners);
