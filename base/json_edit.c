#include "base/json_edit.h"

#include "base/json_scalar.h"
#include "base/text.h"

/* The last token inside the list under `key`, or else inside the top-level object. */
static struct json_token find_end(const char *text, const char *end, const char *key, bool *in_list)
{
	struct json_token last = { TOKEN_END, text, text };
	int depth = 0;
	*in_list = false;
	for (struct json_token token; (token = json_token_past_comments(last.end, end)).kind;
	     last = token) {
		depth += token.kind == '{' || token.kind == '[';
		if ((token.kind == '}' || token.kind == ']') && --depth == *in_list)
			break;
		if (depth == 1 && token.kind == ':' && last.kind == TOKEN_STRING)
			*in_list = json_string_spells(last, key);
	}
	return last;
}

void json_append_in_place(const char *text, size_t length, const char *key, const char *item,
			  struct buf *out)
{
	bool in_list;
	struct json_token last = find_end(text, text + length, key, &in_list);
	const char *newline = strstr(text, "\r\n") ? "\r\n" : "\n";

	/* A comment that ends the last item's line stays with that item. */
	const char *split = last.end + strspn(last.end, " \t");
	struct json_token comment = json_token_at(split, text + length);
	split = text_after(split, "//") ? comment.end - 1 - (comment.end[-2] == '\r') : last.end;

	buf_add(out, text, (size_t)(last.end - text));
	buf_puts(out, strchr("[{,", *last.start) ? "" : ",");
	buf_add(out, last.end, (size_t)(split - last.end));
	if (in_list)
		buf_printf(out, "%s    %s", newline, item);
	else
		buf_printf(out, "%s  \"%s\": [%s    %s%s  ]", newline, key, newline, item, newline);
	buf_add(out, split, (size_t)(text + length - split));
}
