/*
 * The JSON parser. json-c holds and writes the values but does not read them: its own parser cannot
 * bound its memory or see a repeated key, and what it calls strict differs between its versions.
 */
#include "base/alloc.h"
#include "base/file.h"
#include "base/json_scalar.h"
#include "base/text.h"

#include <limits.h>

/* What an object costs in values, for its hash table. */
#define OBJECT_WEIGHT 3

struct reader {
	const char *text, *end;
	enum json_syntax syntax;
	bool builds; /* else it only checks, and every value is NULL */
	struct json_token token; /* the next one */
	struct buf scalar;
	struct error *err;
};

static void reader_free(struct reader *in)
{
	buf_free(&in->scalar);
}
AUTO_VALUE(struct reader, reader_free)

static bool is_strict(const struct reader *in)
{
	return in->syntax == JSON_STRICT;
}

static void advance(struct reader *in)
{
	in->token =
		(is_strict(in) ? json_token_at : json_token_past_comments)(in->token.end, in->end);
}

static int refuse_at(struct reader *in, const char *place, const char *cause)
{
	size_t line = 1, column = 1;
	for (const char *at = in->text; at < place; at++) {
		line += *at == '\n';
		column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
	}
	return error_set(in->err, -EINVAL, "line %zu, column %zu: %s", line, column, cause);
}

/* A wrong encoding explains any other complaint. */
static int refuse(struct reader *in, const char *place, const char *cause)
{
	const char *at = in->text;
	for (size_t step; (step = text_utf8_length(at, (size_t)(in->end - at))) && *at;)
		at += step;
	return refuse_at(in, place,
			 at < in->end ? "not UTF-8 text; save the file as UTF-8" : cause);
}

/* Refuses the next token, for the likeliest reason that it is there. */
static int refuse_token(struct reader *in, const char *otherwise)
{
	const char *place = in->token.start;
	if (in->token.kind == TOKEN_END || in->token.kind == TOKEN_UNCLOSED)
		return refuse(in, in->end, "the JSON ends too early");
	if (*place == '/' || *place == '#')
		return refuse(in, place, "a comment, which is not allowed here");
	if (*place == '`')
		return refuse(in, place, "a Markdown fence; save only the JSON inside it");
	for (const char *at = place; in->token.kind == TOKEN_WORD && at < in->token.end; at++)
		if (*at & 0x80)
			return refuse(in, at,
				      "a typographic quote or space where JSON needs a plain one");
	return refuse(in, place, otherwise);
}

static int read_string(struct reader *in, struct buf *out)
{
	const char *bad = json_string_decode(in->token, is_strict(in), in->builds ? out : NULL);
	if (bad)
		return refuse(in, bad,
			      *bad == '\'' ? "a single quote where JSON needs a double one"
			      : *bad == '\\'
				      ? "a backslash that starts no escape; write \\\\ for one"
				      : "a control character in a string; write it as an escape");
	advance(in);
	return 0;
}

static int read_word(struct reader *in, struct json_object **out)
{
	size_t length = (size_t)(in->token.end - in->token.start);
	in->scalar.length = 0;
	buf_add(&in->scalar, in->token.start, length);
	if (strlen(in->scalar.data) < length ||
	    !(in->builds ? json_word_decode(in->scalar.data, is_strict(in), out)
			 : json_word_is_standard(in->scalar.data)))
		return refuse_token(in, "not a number, true, false or null; text needs quotes");
	advance(in);
	return 0;
}

static int read_value(struct reader *in, int depth, struct json_object **out);

/* `key` is room to work in. */
static int read_member(struct reader *in, int depth, struct json_object *object, struct buf *key)
{
	const char *place = in->token.start;
	if (in->token.kind != TOKEN_STRING)
		return refuse_token(in, "expected a key in quotes");
	TRY(read_string(in, key));
	if (in->syntax == JSON_TYPED_UNIQUE && json_object_object_get_ex(object, key->data, NULL)) {
		AUTO(free) char *cause = xasprintf("\"%s\" is given twice", key->data);
		return refuse_at(in, place, cause);
	}
	if (in->token.kind != ':')
		return refuse_token(in, "expected : after the key");
	advance(in);
	struct json_object *value = NULL;
	TRY(read_value(in, depth, &value));
	if (object)
		json_set(object, key->data, value);
	return 0;
}

static int read_item(struct reader *in, int depth, struct json_object *array)
{
	struct json_object *value = NULL;
	TRY(read_value(in, depth, &value));
	if (array)
		json_push(array, value);
	return 0;
}

static int read_collection(struct reader *in, int depth, struct json_object **out)
{
	if (depth == JSON_DEPTH_LIMIT)
		return refuse_at(in, in->token.start, "nested deeper than the limit of 64 levels");
	bool is_object = in->token.kind == '{';
	int closer = is_object ? '}' : ']';
	AUTO(json_object_put) struct json_object *all = NULL;
	if (in->builds)
		all = is_object ? json_object_new_object() : json_object_new_array_ext(1);
	AUTO(buf_free) struct buf key = {};
	for (advance(in); in->token.kind != closer;) {
		TRY(is_object ? read_member(in, depth + 1, all, &key)
			      : read_item(in, depth + 1, all));
		if (in->token.kind == closer)
			break;
		if (in->token.kind != ',')
			return refuse_token(in, is_object ? "expected , or }" : "expected , or ]");
		advance(in);
		if (in->token.kind == closer && is_strict(in))
			return refuse(in, in->token.start,
				      "a trailing comma, which is not allowed here");
	}
	advance(in);
	*out = MOVE(all);
	return 0;
}

static int read_value(struct reader *in, int depth, struct json_object **out)
{
	switch (in->token.kind) {
	case '{':
	case '[':
		return read_collection(in, depth, out);
	case TOKEN_WORD:
		return read_word(in, out);
	case TOKEN_STRING:
		TRY(read_string(in, &in->scalar));
		if (in->builds)
			*out = json_object_new_string_len(in->scalar.data, (int)in->scalar.length);
		return 0;
	default:
		return refuse_token(in, "expected a value");
	}
}

int json_check_size(const char *text, size_t length, struct error *err)
{
	if (length >= INT_MAX)
		return error_set(err, -EFBIG, "too large");
	if (length <= JSON_VALUE_LIMIT / OBJECT_WEIGHT)
		return 0;
	size_t count = 0;
	for (struct json_token token = json_token_at(text, text + length); token.kind != TOKEN_END;
	     token = json_token_at(token.end, text + length)) {
		count += token.kind == '{' ? OBJECT_WEIGHT : token.kind == ',' || token.kind == '[';
		if (count > JSON_VALUE_LIMIT)
			return error_set(err, -EFBIG, "more than the limit of %d values",
					 JSON_VALUE_LIMIT);
	}
	return 0;
}

/* With no `out`, it builds nothing. */
static int read_document(const char *text, size_t length, enum json_syntax syntax,
			 struct json_object **out, struct error *err)
{
	AUTO(reader_free)
	struct reader in = { text, text + length, syntax, out != NULL, .err = err };
	if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
		if (is_strict(&in))
			return refuse_at(&in, text, "starts with a byte-order mark");
		in.text += 3;
	}
	in.token.end = in.text;
	advance(&in);

	AUTO(json_object_put) struct json_object *value = NULL;
	TRY(read_value(&in, 0, &value));
	if (in.token.kind != TOKEN_END)
		return refuse_token(&in, "text after the end of the JSON");
	if (out)
		*out = MOVE(value);
	return 0;
}

int json_parse(const char *text, size_t length, enum json_syntax syntax, struct json_object **out,
	       struct error *err)
{
	TRY(json_check_size(text, length, err));
	return read_document(text, length, syntax, out, err);
}

int json_check(const char *text, size_t length, struct error *err)
{
	TRY(json_check_size(text, length, err));
	return read_document(text, length, JSON_STRICT, NULL, err);
}

int json_load(const char *path, size_t limit, enum json_syntax syntax, struct json_object **out,
	      struct error *err)
{
	AUTO(buf_free) struct buf text = {};
	TRY(file_read(path, limit, &text, err));
	int r = json_parse(buf_text(&text), text.length, syntax, out, err);
	return r < 0 ? error_wrap(err, r, "%s", path) : 0;
}
