/* JSON values as text. */
#include "base/alloc.h"
#include "base/json.h"

#include <string.h>

#define ONE_LINE_WIDTH 88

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

const char *json_spaced(struct json_object *value)
{
	return serialize(value, JSON_C_TO_STRING_SPACED);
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
		buf_puts(out, json_spaced(value));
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
	struct buf out = {};
	add_pretty(&out, value, 0);
	buf_puts(&out, "\n");
	return buf_take(&out);
}
