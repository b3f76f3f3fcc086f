/* What a string or word of JSON text stands for. */
#pragma once

#include "base/json.h"
#include "base/json_lexer.h"

/* Decodes into `out`, if given, in place of its content. Gives NULL or the first bad character. */
const char *json_string_decode(struct json_token string, bool strict, struct buf *out);

bool json_string_spells(struct json_token string, const char *text);

/* Appends a valid string, quotes and all, without the escapes that it does not need. */
void json_string_tidy(struct json_token string, struct buf *out);

bool json_word_is_standard(const char *word);

/* A number, true, false or null. */
bool json_word_decode(const char *word, bool strict, struct json_object **out);
