/*
 * Values as pieces of a text that json_check() has passed. What others wrote travels this way: it
 * stays as it was, and takes no more memory than its text.
 */
#pragma once

#include "base/json.h"

/* Zero is a missing value. */
struct json_span {
	const char *start, *end;
};

/* Checks the text, and gives its one value. */
MUST_CHECK int json_span_of(const char *text, size_t length, struct json_span *out,
			    struct error *err);

/* Its first character, such as '{' or '"'; 0 if it is missing or null. */
int json_span_kind(struct json_span value);

/* Runs over the members of an object or the items of a list. Start it with `whole` alone. */
struct json_cursor {
	struct json_span whole, key, value;
	size_t count; /* so far */
};

/* False at the end, and for a value of any other kind. */
bool json_span_next(struct json_cursor *cursor);

/* Whether it is that very string. */
bool json_span_is(struct json_span value, const char *text);

/* The last member of that name. */
struct json_span json_span_get(struct json_span object, const char *key);

/* The same value on one line, with no needless escape. The caller frees it. */
RETURNS_NONNULL char *json_span_compact(struct json_span value);

/* What a string says, up to any NUL, for the caller to free; NULL for another value. */
char *json_span_text(struct json_span value);

/* All that a string says, in place of what `out` held. */
void json_span_decode(struct json_span string, struct buf *out);

/* A string or a number as a value; NULL for any other. */
struct json_object *json_span_scalar(struct json_span value);
