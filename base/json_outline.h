/* Shrinks a text that is too large to keep to the members of its outermost objects. */
#pragma once

#include "base/buf.h"

/* Zero is the start. */
struct json_outline {
	size_t depth; /* from the outermost object inwards */
	bool in_string, escaped;
};

/* Appends to `out`, which stays small. A nested object or list comes out empty. */
void json_outline_add(struct json_outline *outline, const char *text, size_t length,
		      struct buf *out);
