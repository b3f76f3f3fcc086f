/* What a parsed JSON value no longer shows: where things stand in the text that someone typed. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Both take text that json_parse() has accepted. */

/* A key given twice in one object is -EINVAL, with its line: the parser keeps only the last. */
MUST_CHECK int json_refuse_duplicates(const char *text, struct error *err);

/*
 * Writes `text` to `out` with `item` added to the list under the top-level `key`, which is created
 * if need be. All else, comments and line endings too, stays as it was.
 */
void json_append_in_place(const char *text, const char *key, const char *item, struct buf *out);
