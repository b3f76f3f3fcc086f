#include "base/json_edit.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

struct token {
	const char *start, *end;
};

static const char *skip_blank(const char *at)
{
	for (;;) {
		at += strspn(at, " \t\r\n");
		const char *close = text_after(at, "/*") ? strstr(at + 2, "*/") : NULL;
		if (text_after(at, "//"))
			at += strcspn(at, "\n");
		else if (close)
			at = close + 2;
		else
			return at;
	}
}

/* The token after `previous`; an empty one at the end of the text. */
static struct token next(struct token previous)
{
	const char *start = skip_blank(previous.end), *end = start + (*start != '\0');
	if (*start == '"' || *start == '\'') {
		while (*end && *end != *start)
			end += 1 + (*end == '\\' && end[1]);
		end += *end != '\0';
	} else if (*start && !strchr("{}[],:", *start)) {
		end += strcspn(end, "{}[],: \t\r\n/");
	}
	return (struct token){ start, end };
}

static char *key_of(struct token token)
{
	struct error ignored;
	AUTO(json_object_put) struct json_object *key = NULL;
	bool parsed = json_parse(token.start, (size_t)(token.end - token.start), JSON_TYPED, &key,
				 &ignored) == 0;
	return xstrdup(parsed && json_as_text(key) ? json_as_text(key) : "");
}

int json_refuse_duplicates(const char *text, struct error *err)
{
	/* The keys so far of each object that is open. */
	AUTO(json_object_put) struct json_object *open = json_object_new_array();
	for (struct token token = next((struct token){ text, text }); *token.start;
	     token = next(token)) {
		size_t depth = json_length(open);
		if (*token.start == '{') {
			json_push(open, json_object_new_object());
		} else if (*token.start == '}' && depth) {
			json_object_array_del_idx(open, depth - 1, 1);
		} else if (depth && *next(token).start == ':') {
			struct json_object *keys = json_object_array_get_idx(open, depth - 1);
			AUTO(free) char *key = key_of(token);
			if (json_get(keys, key)) {
				AUTO(free)
				char *place = json_place(text, (size_t)(token.start - text));
				return error_set(err, -EINVAL, "%s: \"%s\" is given twice", place,
						 key);
			}
			json_set_bool(keys, key, true);
		}
	}
	return 0;
}

/* The last token inside the list under `key`, or else inside the top-level object. */
static struct token find_end(const char *text, const char *key, bool *in_list)
{
	struct token last = { text, text };
	int depth = 0;
	*in_list = false;
	for (struct token token = next(last); *token.start; last = token, token = next(token)) {
		depth += *token.start == '{' || *token.start == '[';
		if ((*token.start == '}' || *token.start == ']') && --depth == *in_list)
			break;
		if (depth == 1 && *next(token).start == ':') {
			AUTO(free) char *name = key_of(token);
			*in_list = text_equal(name, key);
		}
	}
	return last;
}

void json_append_in_place(const char *text, const char *key, const char *item, struct buf *out)
{
	bool in_list;
	struct token last = find_end(text, key, &in_list);
	const char *newline = strstr(text, "\r\n") ? "\r\n" : "\n";

	/* A comment that ends the last item's line stays with that item. */
	const char *split = last.end + strspn(last.end, " \t");
	split = text_after(split, "//") ? split + strcspn(split, "\r\n") : last.end;

	buf_add(out, text, (size_t)(last.end - text));
	buf_puts(out, strchr("[{,", *last.start) ? "" : ",");
	buf_add(out, last.end, (size_t)(split - last.end));
	if (in_list)
		buf_printf(out, "%s    %s", newline, item);
	else
		buf_printf(out, "%s  \"%s\": [%s    %s%s  ]", newline, key, newline, item, newline);
	buf_puts(out, split);
}
