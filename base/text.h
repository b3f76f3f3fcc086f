/* Comparing, cleaning and converting short pieces of text. */
#pragma once

#include "base/buf.h"
#include "base/strv.h"

#include <string.h>

/* NULL equals only NULL. */
static inline bool text_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* What follows `prefix` in `text`, or NULL if `text` does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* The length of the valid UTF-8 character that starts `text`, or 0. */
size_t text_utf8_length(const char *text, size_t available);

/* `length`, less the bytes at the end that only begin a character. */
size_t text_whole_length(const char *text, size_t length);

/* The number of newlines. */
size_t text_count_lines(const char *text, size_t length);

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
void text_add_base64(struct buf *out, const void *data, size_t length);

/* Appends a code point as UTF-8, or U+FFFD for half a surrogate pair. */
void text_add_character(struct buf *out, uint32_t point);

/* Appends `text` with U+FFFD in place of each byte that is not UTF-8. */
void text_add_utf8(struct buf *out, const char *text, size_t length);

/*
 * A copy that is safe on a terminal: control characters, direction overrides and bytes that are
 * not UTF-8 become \xNN. Newlines and tabs are kept only if `keep_lines`.
 */
RETURNS_NONNULL char *text_printable(const char *text, bool keep_lines);

/* Appends `text` so that it stays text in HTML or XML, in an attribute too. */
void text_add_markup(struct buf *out, const char *text);

/* The trimmed last `limit` bytes of a program's output, on one line, to quote in a message. */
RETURNS_NONNULL char *text_excerpt(const char *text, size_t limit);

/* `; did you mean "X"?` for the candidate nearest to `word`, or "" if none is near. */
RETURNS_NONNULL char *text_suggest(const char *word, const struct strv *candidates);

/* The same, but "; there are A, B" if none is near. */
RETURNS_NONNULL char *text_suggest_or_list(const char *word, const struct strv *candidates);

/* Reads all of `text` as a decimal or 0x-prefixed number; a negative one wraps around. */
bool text_to_u64(const char *text, uint64_t *out);

/* Reads a size as Docker does: "512", "64k", "1.5g", "256MB" or "256MiB", in powers of 1024. */
bool text_to_size(const char *text, uint64_t *out);

/* "256m" for 256 MiB, in the largest unit that is exact. */
RETURNS_NONNULL char *text_from_size(uint64_t size);

/* "s" unless `count` is 1. */
static inline const char *text_plural(size_t count)
{
	return count == 1 ? "" : "s";
}
