/* Cuts a stream that arrives in pieces into lines of bounded length. */
#pragma once

#include "base/buf.h"

struct lines {
	struct buf line; /* without its newline */
	bool overlong; /* it passed the limit, and only its start was kept */
	bool whole;
};

/* Moves bytes from *data into `line`. True when that holds a whole line, until the next call. */
bool lines_take(struct lines *lines, const char **data, size_t *length, size_t limit);
