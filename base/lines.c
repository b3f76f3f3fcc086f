#include "base/lines.h"

#include <string.h>

bool lines_take(struct lines *lines, const char **data, size_t *length, size_t limit)
{
	if (lines->whole) {
		lines->line.length = 0;
		lines->overlong = false;
	}
	const char *newline = memchr(*data, '\n', *length);
	size_t part = newline ? (size_t)(newline - *data) : *length;
	lines->whole = newline != NULL;
	lines->overlong |= lines->line.length + part > limit;
	buf_add(&lines->line, *data, lines->overlong ? 0 : part);
	*data += part + lines->whole;
	*length -= part + lines->whole;
	return lines->whole;
}
