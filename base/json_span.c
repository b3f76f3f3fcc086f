#include "base/json_span.h"

#include "base/json_scalar.h"

#include <string.h>

int json_span_of(const char *text, size_t length, struct json_span *out, struct error *err)
{
	TRY(json_check(text, length, err));
	*out = (struct json_span){ json_token_at(text, text + length).start, text + length };
	return 0;
}

int json_span_kind(struct json_span value)
{
	return value.start && *value.start != 'n' ? *value.start : 0;
}

static struct json_span value_at(const char *at, const char *end)
{
	struct json_token token = json_token_at(at, end);
	const char *start = token.start;
	for (int depth = 0;; token = json_token_at(token.end, end)) {
		depth += (token.kind == '{' || token.kind == '[') -
			 (token.kind == '}' || token.kind == ']');
		if (!depth)
			return (struct json_span){ start, token.end };
	}
}

struct json_span json_span_get(struct json_span object, const char *key)
{
	struct json_span found = {};
	if (json_span_kind(object) != '{')
		return found;
	for (struct json_token name = json_token_at(object.start + 1, object.end);
	     name.kind == TOKEN_STRING;) {
		struct json_span value =
			value_at(json_token_at(name.end, object.end).end, object.end);
		if (json_string_spells(name, key))
			found = value;
		name = json_token_at(json_token_at(value.end, object.end).end, object.end);
	}
	return found;
}

char *json_span_compact(struct json_span value)
{
	struct buf text = {};
	for (struct json_token token = { .end = value.start };
	     (token = json_token_at(token.end, value.end)).kind;) {
		if (token.kind == TOKEN_STRING)
			json_string_tidy(token, &text);
		else
			buf_add(&text, token.start, (size_t)(token.end - token.start));
	}
	return buf_take(&text);
}

char *json_span_text(struct json_span value)
{
	if (json_span_kind(value) != '"')
		return NULL;
	struct buf text = {};
	json_string_decode(json_token_at(value.start, value.end), true, &text);
	return buf_take(&text);
}

struct json_object *json_span_scalar(struct json_span value)
{
	struct error ignored;
	struct json_object *scalar = NULL;
	if (!json_span_kind(value) || strchr("{[tf", *value.start) ||
	    json_parse(value.start, (size_t)(value.end - value.start), JSON_STRICT, &scalar,
		       &ignored) < 0)
		return NULL;
	return scalar;
}
