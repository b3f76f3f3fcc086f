#include "base/json.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#include <limits.h>

#define ONE_LINE_WIDTH 88

AUTO_POINTER(struct json_tokener, json_tokener_free)

char *json_place(const char *text, size_t offset)
{
	size_t line = 1, column = 1;
	for (size_t i = 0; i < offset; i++) {
		line += text[i] == '\n';
		column = text[i] == '\n' ? 1 : column + ((text[i] & 0xc0) != 0x80);
	}
	return xasprintf("line %zu, column %zu", line, column);
}

static int refuse(const char *text, size_t offset, const char *cause, struct error *err)
{
	AUTO(free) char *place = json_place(text, offset);
	return error_set(err, -EINVAL, "%s: %s", place, cause);
}

static const char *describe(enum json_tokener_error status, const char *text, size_t length,
			    size_t at)
{
	if (status == json_tokener_error_depth)
		return "nested deeper than the limit of 64 levels";
	size_t valid = 0;
	for (size_t step; (step = text_utf8_length(text + valid, length - valid)) && text[valid];)
		valid += step;
	if (valid < length)
		return "not UTF-8 text; save the file as UTF-8";
	if (at >= length)
		return "the JSON ends too early";
	if (text[at] == '/' || text[at] == '#')
		return "a comment, which is not allowed here";
	size_t before = at;
	while (before && strchr(" \t\r\n", text[before - 1]))
		before--;
	if (before && text[before - 1] == ',' && strchr("]}", text[at]))
		return "a trailing comma, which is not allowed here";
	if (text[at] & 0x80 || status == json_tokener_error_parse_utf8_string)
		return "a typographic quote or space where JSON needs a plain one";
	return status == json_tokener_success ? "text after the end of the JSON"
					      : json_tokener_error_desc(status);
}

int json_check_size(const char *text, size_t length, struct error *err)
{
	if (length >= INT_MAX)
		return error_set(err, -EFBIG, "too large");
	if (length <= JSON_VALUE_LIMIT / 3)
		return 0;
	/* An object counts thrice, for its hash table. */
	size_t count = 0;
	bool quoted = false;
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '"')
			quoted = !quoted;
		else if (quoted)
			i += text[i] == '\\';
		else
			count += text[i] == '{' ? 3 : text[i] == ',' || text[i] == '[';
	}
	if (count > JSON_VALUE_LIMIT)
		return error_set(err, -EFBIG, "more than the limit of %d values", JSON_VALUE_LIMIT);
	return 0;
}

/* Errors are described from `original`, which has the same layout. */
static int tokenize(const char *text, const char *original, size_t length, int flags,
		    struct json_object **out, struct error *err)
{
	AUTO(json_tokener_free)
	struct json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH_LIMIT);
	json_tokener_set_flags(tokener, JSON_TOKENER_VALIDATE_UTF8 | flags);
	AUTO(json_object_put)
	struct json_object *value = json_tokener_parse_ex(tokener, text, (int)length);
	size_t end = json_tokener_get_parse_end(tokener);
	/* A bare number or a last comment is only complete once the text is known to end. */
	if (json_tokener_get_error(tokener) == json_tokener_continue)
		value = json_tokener_parse_ex(tokener, "\n", 2);
	enum json_tokener_error status = json_tokener_get_error(tokener);
	if (status != json_tokener_success || end < length)
		return refuse(original, end, describe(status, original, length, end), err);
	*out = MOVE(value);
	return 0;
}

int json_parse(const char *text, size_t length, enum json_syntax syntax, struct json_object **out,
	       struct error *err)
{
	TRY(json_check_size(text, length, err));
	if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
		if (syntax == JSON_STRICT)
			return refuse(text, 0, "starts with a byte-order mark", err);
		text += 3;
		length -= 3;
	}

	if (syntax == JSON_TYPED)
		return tokenize(text, text, length, 0, out, err);
	size_t ascii = 0;
	while (ascii < length && !(text[ascii] & 0x80))
		ascii++;
	if (ascii == length)
		return tokenize(text, text, length, JSON_TOKENER_STRICT, out, err);

	/* Strict json-c 0.18 takes every byte past ASCII for a control, so it judges a copy
	 * without. */
	AUTO(free) char *masked = memcpy(xcalloc(length + 1, 1), text, length);
	for (; ascii < length; ascii++)
		masked[ascii] = (char)(text[ascii] & 0x80 ? '?' : text[ascii]);
	struct json_object *unused = NULL;
	TRY(tokenize(masked, text, length, JSON_TOKENER_STRICT, &unused, err));
	json_object_put(unused);
	return tokenize(text, text, length, 0, out, err);
}

int json_load(const char *path, size_t limit, enum json_syntax syntax, struct json_object **out,
	      struct error *err)
{
	AUTO(buf_free) struct buf text = { 0 };
	TRY(file_read(path, limit, &text, err));
	int r = json_parse(buf_text(&text), text.length, syntax, out, err);
	return r < 0 ? error_wrap(err, r, "%s", path) : 0;
}

struct json_object *json_get(const struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

const char *json_as_text(struct json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

const char *json_get_text(const struct json_object *object, const char *key)
{
	return json_as_text(json_get(object, key));
}

void json_get_texts(const struct json_object *object, const char *key, struct strv *out)
{
	struct json_object *array = json_get(object, key);
	JSON_EACH(item, array)
		strv_add(out, json_as_text(item));
}

size_t json_length(const struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

struct json_object *json_bytes(const char *data, size_t length)
{
	AUTO(buf_free) struct buf valid = { 0 };
	text_add_utf8(&valid, data, length);
	return json_object_new_string_len(valid.data, (int)valid.length);
}

struct json_object *json_text(const char *text)
{
	return text ? json_bytes(text, strlen(text)) : NULL;
}

struct json_object *json_texts(const struct strv *list)
{
	struct json_object *array = json_object_new_array();
	STRV_EACH(text, list)
		json_push(array, json_text(text));
	return array;
}

struct json_object *json_set(struct json_object *object, const char *key, struct json_object *value)
{
	if (json_object_object_add(object, key, value) < 0)
		abort();
	return value;
}

struct json_object *json_push(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(array, value) < 0)
		abort();
	return value;
}

void json_set_text(struct json_object *object, const char *key, const char *text)
{
	json_set(object, key, json_text(text));
}

void json_set_int(struct json_object *object, const char *key, int64_t number)
{
	json_set(object, key, json_object_new_int64(number));
}

void json_set_bool(struct json_object *object, const char *key, bool truth)
{
	json_set(object, key, json_object_new_boolean(truth));
}

struct json_object *json_set_object(struct json_object *object, const char *key)
{
	return json_set(object, key, json_object_new_object());
}

struct json_object *json_set_array(struct json_object *object, const char *key)
{
	return json_set(object, key, json_object_new_array());
}

static const char *serialize(struct json_object *value, int flags)
{
	const char *text =
		json_object_to_json_string_ext(value, flags | JSON_C_TO_STRING_NOSLASHESCAPE);
	if (!text)
		abort();
	return text;
}

const char *json_compact(struct json_object *value)
{
	return serialize(value, JSON_C_TO_STRING_PLAIN);
}

static bool is_nested(struct json_object *value)
{
	return json_object_is_type(value, json_type_object) || json_length(value) > 1 ||
	       (json_length(value) == 1 && is_nested(json_object_array_get_idx(value, 0)));
}

static bool fits_one_line(struct json_object *value)
{
	if (!json_object_is_type(value, json_type_object))
		return !is_nested(value);
	json_object_object_foreach(value, key, member) {
		(void)key;
		if (is_nested(member))
			return false;
	}
	return strlen(json_compact(value)) <= ONE_LINE_WIDTH;
}

static void add_line(struct buf *out, const char *before, int indent)
{
	buf_puts(out, before);
	buf_puts(out, "\n");
	for (; indent > 0; indent -= 2)
		buf_puts(out, "  ");
}

static void add_pretty(struct buf *out, struct json_object *value, int indent)
{
	if (fits_one_line(value)) {
		buf_puts(out, serialize(value, JSON_C_TO_STRING_SPACED));
		return;
	}

	bool array = json_object_is_type(value, json_type_array);
	const char *before = array ? "[" : "{";
	if (array) {
		JSON_EACH(item, value) {
			add_line(out, before, indent + 2);
			add_pretty(out, item, indent + 2);
			before = ",";
		}
	} else {
		json_object_object_foreach(value, key, member) {
			AUTO(json_object_put) struct json_object *name = json_text(key);
			add_line(out, before, indent + 2);
			buf_puts(out, json_compact(name));
			buf_puts(out, ": ");
			add_pretty(out, member, indent + 2);
			before = ",";
		}
	}
	add_line(out, "", indent);
	buf_puts(out, array ? "]" : "}");
}

char *json_pretty(struct json_object *value)
{
	struct buf out = { 0 };
	add_pretty(&out, value, 0);
	buf_puts(&out, "\n");
	return buf_take(&out);
}
