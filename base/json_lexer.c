#include "base/json_lexer.h"

#include <limits.h>
#include <string.h>

#define BLANK ' '

static const char kinds[UCHAR_MAX + 1] = {
	[' '] = BLANK,	       ['\t'] = BLANK, ['\r'] = BLANK,	     ['\n'] = BLANK,
	['{'] = '{',	       ['}'] = '}',    ['['] = '[',	     [']'] = ']',
	[','] = ',',	       [':'] = ':',    ['"'] = TOKEN_STRING, ['\''] = TOKEN_STRING,
	['/'] = TOKEN_COMMENT,
};

static int kind_of(char c)
{
	return kinds[(unsigned char)c];
}

/* A quote closes the string unless an odd number of backslashes stands before it. */
static const char *closing_quote(char quote, const char *at, const char *end)
{
	for (; (at = memchr(at, quote, (size_t)(end - at))); at++) {
		const char *slashes = at;
		while (slashes[-1] == '\\')
			slashes--;
		if ((at - slashes) % 2 == 0)
			break;
	}
	return at;
}

static struct json_token string_at(const char *start, const char *end)
{
	const char *quote = closing_quote(*start, start + 1, end);
	return quote ? (struct json_token){ TOKEN_STRING, start, quote + 1 }
		     : (struct json_token){ TOKEN_UNCLOSED, start, end };
}

static struct json_token comment_at(const char *start, const char *end)
{
	const char *closer = start[1] == '*' ? "*/" : "\n";
	const char *found = memmem(start + 2, (size_t)(end - start - 2), closer, strlen(closer));
	return (struct json_token){ TOKEN_COMMENT, start, found ? found + strlen(closer) : end };
}

struct json_token json_token_at(const char *at, const char *end)
{
	while (at < end && kind_of(*at) == BLANK)
		at++;
	if (at == end)
		return (struct json_token){ TOKEN_END, end, end };

	int kind = kind_of(*at);
	if (kind == TOKEN_STRING)
		return string_at(at, end);
	if (kind == TOKEN_COMMENT && at + 1 < end && (at[1] == '/' || at[1] == '*'))
		return comment_at(at, end);
	if (kind && kind != TOKEN_COMMENT)
		return (struct json_token){ kind, at, at + 1 };

	struct json_token word = { TOKEN_WORD, at, at + 1 };
	while (word.end < end && !kind_of(*word.end))
		word.end++;
	return word;
}

struct json_token json_token_past_comments(const char *at, const char *end)
{
	struct json_token token = json_token_at(at, end);
	while (token.kind == TOKEN_COMMENT)
		token = json_token_at(token.end, end);
	return token;
}

bool json_progress_follow(struct json_progress *progress, const char *text, size_t length)
{
	for (const char *at = text + progress->done, *end = text + length;
	     at < end && !progress->closed; at++) {
		if (progress->in_string && !(at = closing_quote('"', at, end)))
			break;
		progress->in_string ^= *at == '"';
		progress->depth += *at == '{';
		progress->closed = *at == '}' && progress->depth && !--progress->depth;
	}
	progress->done = length;
	return progress->closed;
}
