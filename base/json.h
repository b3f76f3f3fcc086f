/* Reading, building and writing JSON. Values are json-c's; null is NULL. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/strv.h"

#include <json-c/json.h>

#define JSON_DEPTH_LIMIT 64
/* json-c takes hundreds of bytes for a value that is three bytes of text. */
#define JSON_VALUE_LIMIT 2000000

AUTO_POINTER(struct json_object, json_object_put)

enum json_syntax {
	JSON_STRICT, /* what a program wrote: RFC 8259 and no more */
	JSON_TYPED, /* also a byte-order mark, comments, trailing commas and single quotes */
	JSON_TYPED_UNIQUE, /* the same, but no key may be given twice in one object */
};

/* -EFBIG for a text that json_parse() would refuse as too large. */
MUST_CHECK int json_check_size(const char *text, size_t length, struct error *err);

/* Parses exactly one value. An error gives the line, column and cause. */
MUST_CHECK int json_parse(const char *text, size_t length, enum json_syntax syntax,
			  struct json_object **out, struct error *err);

/* Whether it would parse as JSON_STRICT. No value is kept. */
MUST_CHECK int json_check(const char *text, size_t length, struct error *err);

/* json_parse() for a file of at most `limit` bytes; an error also names the file. */
MUST_CHECK int json_load(const char *path, size_t limit, enum json_syntax syntax,
			 struct json_object **out, struct error *err);

/* Lenient look-ups: NULL, 0 or nothing when a value is missing or of another type. */
struct json_object *json_get(const struct json_object *object, const char *key);
const char *json_as_text(struct json_object *value);
const char *json_get_text(const struct json_object *object, const char *key);
void json_get_texts(const struct json_object *object, const char *key, struct strv *out);
size_t json_length(const struct json_object *array);

/* Declares `item` and its position `item_index`, and runs over an array. */
#define JSON_EACH(item, array)                                                                \
	for (size_t item##_index = 0, item##_go = 1;                                          \
	     item##_go && item##_index < json_length(array); item##_index++)                  \
		for (struct json_object * (item) =                                            \
			     (item##_go = 0, json_object_array_get_idx(array, item##_index)); \
		     !item##_go; item##_go = 1)

/* Declares `key` and `value`, and runs over an object. It may be NULL. */
#define JSON_MEMBERS(object, key, value)                                                           \
	for (struct lh_entry *key##_at = json_first_member(object), *key##_go = key##_at;          \
	     key##_go && key##_at; key##_at = lh_entry_next(key##_at))                             \
		for (const char *(key) = (key##_go = NULL, lh_entry_k(key##_at));                  \
		     !key##_go && (key); (key) = NULL)                                             \
			for ([[maybe_unused]] struct json_object * (value) = lh_entry_v(key##_at); \
			     !key##_go; key##_go = key##_at)
struct lh_entry *json_first_member(const struct json_object *object);

/* A string value; bytes that are not UTF-8 become U+FFFD. json_text(NULL) is null. */
struct json_object *json_text(const char *text);
struct json_object *json_bytes(const char *data, size_t length);
struct json_object *json_texts(const struct strv *list);
struct json_object *json_fixed_texts(const char *const *texts);

/* A value that is written as this JSON text, which must outlive it. */
struct json_object *json_verbatim(char *text);

struct json_object *json_numbers(const uint64_t *numbers, size_t count);

/* These take ownership of `value` and return it, so that nested values are built in one line. */
struct json_object *json_set(struct json_object *object, const char *key,
			     struct json_object *value);
struct json_object *json_push(struct json_object *array, struct json_object *value);

void json_set_text(struct json_object *object, const char *key, const char *text);
void json_set_int(struct json_object *object, const char *key, int64_t number);
void json_set_bool(struct json_object *object, const char *key, bool truth);
struct json_object *json_set_object(struct json_object *object, const char *key);
struct json_object *json_set_array(struct json_object *object, const char *key);

/* On one line, without spaces or with them. The text belongs to `value`. */
RETURNS_NONNULL const char *json_compact(struct json_object *value);
RETURNS_NONNULL const char *json_spaced(struct json_object *value);

/*
 * Indented and ending in a newline, for files and people. An object that holds only short plain
 * values stays on one line. The caller frees the text.
 */
RETURNS_NONNULL char *json_pretty(struct json_object *value);
