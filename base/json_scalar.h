/* What a string or word of JSON text stands for. */
#pragma once

#include "base/json.h"
#include "base/json_lexer.h"

/* Replaces the content of `out` with the string's. Returns NULL, or the first bad character. */
const char *json_string_decode(struct json_token string, bool strict, struct buf *out);

/* A number, true, false or null. */
bool json_word_decode(const char *word, bool strict, struct json_object **out);
