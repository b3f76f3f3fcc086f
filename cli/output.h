/* All that snug shows. Formatted text is made printable here, so callers may pass any text. */
#pragma once

#include "base/feedback.h"
#include "base/json.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_GOOD,
	STYLE_BAD,
	STYLE_WARN
};

/*
 * Prints to stdout, in colour on a terminal unless NO_COLOR is set. Only a newline that ends
 * `format` ends a line; any other is escaped, so untrusted text cannot forge a line.
 */
void out_styled(enum style style, const char *format, ...) PRINTF_LIKE(2, 3);
#define out(...) out_styled(STYLE_PLAIN, __VA_ARGS__)

/* Prints the one result object of JSON mode. */
void out_json(struct json_object *result);
void out_json_line(struct json_object *result);

/* That object for a verb whose result is a file. */
void out_json_written(const char *path);

/* Prints "snug: TEXT" as one line on stderr. */
void out_note(const char *format, ...) PRINTF_LIKE(1, 2);
void out_notes(const struct strv *notes);

/* Reports a failure on stderr and, in JSON mode, as {"ok": false, "error"} on stdout. */
void out_error(const struct error *err, bool json);

/* Erases the line of progress, as any other output does too. */
void out_progress_end(void);

/* For the library: notes, and one changing line of progress if stderr is a terminal. */
extern const struct feedback out_feedback;
