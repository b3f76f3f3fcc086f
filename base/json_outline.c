#include "base/json_outline.h"

#define OUTLINE_LIMIT (64 * KIB)

void json_outline_add(struct json_outline *outline, const char *text, size_t length,
		      struct buf *out)
{
	for (const char *at = text; at < text + length && out->length < OUTLINE_LIMIT; at++) {
		size_t before = outline->depth;
		if (outline->escaped)
			outline->escaped = false;
		else if (*at == '"')
			outline->in_string ^= true;
		else if (outline->in_string)
			outline->escaped = *at == '\\';
		else if (*at == '{' || (*at == '[' && before))
			outline->depth++;
		else if ((*at == '}' || *at == ']') && before)
			outline->depth--;
		if (before <= 1 || outline->depth <= 1)
			buf_add(out, at, 1);
	}
}
