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
