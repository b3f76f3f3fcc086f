#include "base/json_span.h"

#include "base/json_scalar.h"

#include <string.h>

int json_span_of(const char *text, size_t length, struct json_span *out, struct error *err)
{
	TRY(json_check(text, length, err));
	while (strchr(" \t\r\n", text[length - 1]))
		length--;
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

bool json_span_next(struct json_cursor *cursor)
{
	int kind = json_span_kind(cursor->whole);
	if (kind != '{' && kind != '[')
		return false;
	const char *end = cursor->whole.end;
	/* The opening bracket, a comma, or the closing one. */
	struct json_token before =
		json_token_at(cursor->value.start ? cursor->value.end : cursor->whole.start, end);
	if (before.kind == '}' || before.kind == ']')
		return false;
	struct json_token next = json_token_at(before.end, end);
	if (next.kind == '}' || next.kind == ']')
		return false;
	if (kind == '{')
		cursor->key = (struct json_span){ next.start, next.end };
	cursor->value = value_at(kind == '{' ? json_token_at(next.end, end).end : next.start, end);
	cursor->count++;
	return true;
}

bool json_span_is(struct json_span value, const char *text)
{
	return json_span_kind(value) == '"' &&
	       json_string_spells((struct json_token){ TOKEN_STRING, value.start, value.end },
				  text);
}

struct json_span json_span_get(struct json_span object, const char *key)
{
	struct json_span found = {};
	for (struct json_cursor each = { object }; json_span_next(&each);)
		if (json_span_is(each.key, key))
			found = each.value;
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

void json_span_decode(struct json_span string, struct buf *out)
{
	json_string_decode(json_token_at(string.start, string.end), true, out);
}

char *json_span_text(struct json_span value)
{
	if (json_span_kind(value) != '"')
		return NULL;
	struct buf text = {};
	json_span_decode(value, &text);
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
