/*
 * The answer on stdout. Its output goes out as it comes, so that snug has it even if a limit ends
 * the container first.
 */
#pragma once

#include "base/buf.h"
#include "base/strv.h"

/* Zero is an empty one. */
struct answer {
	int exit;
	struct strv notes;
	const char *image_type;
	struct buf image; /* in base64 */

	/* Private. */
	bool begun;
	struct buf unsent; /* JSON text */
	struct buf held; /* the start of a character whose end is yet to come */
};

/* Adds to the output. Bytes that are not UTF-8 become U+FFFD. */
void answer_add(struct answer *answer, const char *data, size_t length);
void answer_say(struct answer *answer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sends the output so far. Ends the process if that fails. */
void answer_flush(struct answer *answer);

/* Sends the rest. `error` may be NULL. */
void answer_finish(struct answer *answer, const char *error);
