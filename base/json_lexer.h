/* Cuts JSON text into tokens. Whatever reads, measures or edits such text goes through this. */
#pragma once

#include "base/macros.h"

/* Each of {}[],: is a kind of its own, named by the character. */
enum {
	TOKEN_END = 0,
	TOKEN_STRING = '"', /* in either kind of quote, with both quotes */
	TOKEN_UNCLOSED = 'u', /* a string that runs to the end of the text */
	TOKEN_COMMENT = '/',
	TOKEN_WORD = 'w', /* anything else, up to a space or another token */
};

struct json_token {
	int kind;
	const char *start, *end;
};

/* The first token from `at` on. It only finds the bounds; the reader judges what is inside. */
struct json_token json_token_at(const char *at, const char *end);

/* The same, passing over comments. */
struct json_token json_token_past_comments(const char *at, const char *end);

/* Finds where an object closes in a text that is still growing. Zero is the start. */
struct json_progress {
	size_t done, depth;
	bool in_string, closed;
};

/* Looks only at what is new. Returns whether the first object has closed. */
bool json_progress_follow(struct json_progress *progress, const char *text, size_t length);
