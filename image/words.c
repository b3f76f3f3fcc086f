#include "image/words.h"

#include "base/buf.h"

#include <string.h>

#define BLANKS " \t\r\n"

/* Reads one word from *rest and moves past it. */
static int take_word(const char **rest, struct buf *word, struct error *err)
{
	char quote = '\0';
	const char *at = *rest;
	for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
		if (*at == '\\' && quote != '\'') {
			if (!at[1])
				return error_set(err, -EINVAL, "No escaped character");
			/* Inside double quotes, only a quote or a backslash can be escaped. */
			at += !quote || at[1] == '"' || at[1] == '\\';
			buf_add(word, at, 1);
		} else if (quote ? *at == quote : *at == '"' || *at == '\'') {
			quote = (char)(quote ? '\0' : *at);
		} else {
			buf_add(word, at, 1);
		}
	}
	*rest = at;
	return quote ? error_set(err, -EINVAL, "No closing quotation") : 0;
}

int words_split(const char *command, struct strv *out, struct error *err)
{
	while (*(command += strspn(command, BLANKS))) {
		AUTO(buf_free) struct buf word = {};
		TRY(take_word(&command, &word, err));
		strv_add(out, buf_text(&word));
	}
	return 0;
}
