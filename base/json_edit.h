/* Changes JSON text that someone typed, and keeps its layout. */
#pragma once

#include "base/buf.h"

/*
 * Writes `text` to `out` with `item` added to the list under the top-level `key`, which is created
 * if need be. All else, comments and line endings too, stays as it was. `text` must be an object
 * that json_parse() has accepted, and end with a NUL.
 */
void json_append_in_place(const char *text, size_t length, const char *key, const char *item,
			  struct buf *out);
