/* Where snug keeps what outlives a run: unpacked images, guest programs, known work folders. */
#pragma once

#include "base/error.h"

/*
 * The absolute path of a private folder of the cache, created if need be. The cache is $SNUG_CACHE,
 * else snug under $XDG_CACHE_HOME, else /var/cache/snug for root and ~/.cache/snug for others.
 */
MUST_CHECK int cache_dir(const char *name, char **out, struct error *err);

/* The path of a file in such a folder, named after a digest of `key`. */
MUST_CHECK int cache_entry(const char *name, const char *key, char **out, struct error *err);

/* An unused absolute name under $TMPDIR. */
MUST_CHECK int scratch_name(char **out, struct error *err);

/* A new private folder of such a name. */
MUST_CHECK int scratch_create(char **out, struct error *err);

/* Removes such a folder and frees the path. */
void scratch_remove(char *path);
AUTO_POINTER(char, scratch_remove)
