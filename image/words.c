#include "image/words.h"

#include "base/buf.h"

#include <string.h>
#include <sys/param.h>

#define BLANKS " \t\r\n"

static void note_control(struct shell_syntax *syntax, const char *at, size_t length)
{
	if (!*syntax->control)
		memcpy(syntax->control, at, MIN(length, sizeof(syntax->control) - 1));
}

static void note_unquoted(struct shell_syntax *syntax, const char *at)
{
	note_control(syntax, at, *at == '$' && at[1] == '(' ? 2 : strspn(at, "|&;<>`"));
	syntax->expands |= strchr("*?$~", *at) != NULL;
}

/* Reads one word from *rest and moves past it. */
static int take_word(const char **rest, struct buf *word, struct shell_syntax *syntax,
		     struct error *err)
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
			if (!quote)
				note_unquoted(syntax, at);
			buf_add(word, at, 1);
		}
	}
	*rest = at;
	return quote ? error_set(err, -EINVAL, "No closing quotation") : 0;
}

int words_split(const char *command, struct strv *out, struct shell_syntax *syntax,
		struct error *err)
{
	*syntax = (struct shell_syntax){};
	for (size_t gap; command[gap = strspn(command, BLANKS)];) {
		AUTO(buf_free) struct buf word = {};
		if (out->count && memchr(command, '\n', gap))
			note_control(syntax, "\n", 1);
		command += gap;
		TRY(take_word(&command, &word, syntax, err));
		strv_add(out, buf_text(&word));
	}
	return 0;
}
