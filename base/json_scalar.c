#include "base/json_scalar.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>

#define DIGITS "0123456789"
#define UNIT_ESCAPE_LENGTH 6
#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00

/* The code unit of a \uXXXX at `at`, or -1. */
static int32_t escaped_unit(const char *at, const char *end)
{
	if (end - at < UNIT_ESCAPE_LENGTH || at[0] != '\\' || at[1] != 'u')
		return -1;
	int32_t unit = 0;
	for (int i = 2; i < UNIT_ESCAPE_LENGTH; i++) {
		int digit = tolower((unsigned char)at[i]);
		if (!isxdigit(digit))
			return -1;
		unit = unit << 4 | (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	}
	return unit;
}

static bool is_surrogate(int32_t unit, int32_t half)
{
	return unit >= half && unit < half + 0x400;
}

/* Returns the length of the escape at `at`, or 0 for a bad one. */
static size_t add_escape(const char *at, const char *end, struct buf *out)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	const char *letter = at[1] ? strchr(letters, at[1]) : NULL;
	if (letter) {
		if (out)
			buf_add(out, &meanings[letter - letters], 1);
		return 2;
	}
	int32_t unit = escaped_unit(at, end);
	if (unit < 0)
		return 0;
	int32_t second = escaped_unit(at + UNIT_ESCAPE_LENGTH, end);
	bool pair = is_surrogate(unit, HIGH_SURROGATE) && is_surrogate(second, LOW_SURROGATE);
	if (pair)
		unit = 0x10000 + ((unit - HIGH_SURROGATE) << 10) + (second - LOW_SURROGATE);
	if (out)
		text_add_character(out, (uint32_t)unit);
	return pair ? 2 * UNIT_ESCAPE_LENGTH : UNIT_ESCAPE_LENGTH;
}

const char *json_string_decode(struct json_token string, bool strict, struct buf *out)
{
	const char *plain = string.start + 1, *end = string.end - 1;
	if (strict && *string.start != '"')
		return string.start;
	if (out)
		out->length = 0;
	for (const char *at = plain; at < end;) {
		unsigned char c = (unsigned char)*at;
		size_t step = 1;
		if (c == '\\') {
			if (out)
				buf_add(out, plain, (size_t)(at - plain));
			step = add_escape(at, end, out);
			plain = at + step;
		} else if (c >= 0x80) {
			step = text_utf8_length(at, (size_t)(end - at));
		} else if (c < ' ' && strict) {
			step = 0;
		}
		if (!step)
			return at;
		at += step;
	}
	if (out)
		buf_add(out, plain, (size_t)(end - plain));
	return NULL;
}

bool json_string_spells(struct json_token string, const char *text)
{
	AUTO(buf_free) struct buf decoded = {};
	return (size_t)(string.end - string.start) <= strlen(text) * UNIT_ESCAPE_LENGTH + 2 &&
	       !json_string_decode(string, false, &decoded) && decoded.length == strlen(text) &&
	       text_equal(decoded.data, text);
}

void json_string_tidy(struct json_token string, struct buf *out)
{
	AUTO(buf_free) struct buf meaning = {};
	const char *plain = string.start;
	for (const char *at = plain; (at = memchr(at, '\\', (size_t)(string.end - at)));) {
		meaning.length = 0;
		bool optional = at[1] == 'u' || at[1] == '/';
		size_t step = optional ? add_escape(at, string.end, &meaning) : 2;
		/* Half a surrogate pair reads as U+FFFD, and has no other spelling. */
		if (optional && (unsigned char)*buf_text(&meaning) >= ' ' &&
		    !strchr("\"\\", *buf_text(&meaning)) &&
		    !text_equal(meaning.data, "\xef\xbf\xbd")) {
			buf_add(out, plain, (size_t)(at - plain));
			buf_add(out, meaning.data, meaning.length);
			plain = at + step;
		}
		at += step;
	}
	buf_add(out, plain, (size_t)(string.end - plain));
}

static bool is_standard_number(const char *at)
{
	at += *at == '-';
	size_t digits = *at == '0' ? 1 : strspn(at, DIGITS);
	at += digits;
	if (digits && *at == '.')
		at += 1 + (digits = strspn(at + 1, DIGITS));
	if (digits && (*at == 'e' || *at == 'E')) {
		at += 1 + (at[1] == '+' || at[1] == '-');
		at += digits = strspn(at, DIGITS);
	}
	return digits && !*at;
}

bool json_word_is_standard(const char *word)
{
	return is_standard_number(word) || texts_contain(TEXTS("true", "false", "null"), word);
}

/* NULL unless the word is a whole number that fits 64 bits. */
static struct json_object *whole_number(const char *word)
{
	char *end;
	errno = 0;
	int64_t small = strtoll(word, &end, 10);
	if (*end)
		return NULL;
	if (!errno)
		return json_object_new_int64(small);
	errno = 0;
	uint64_t large = strtoull(word, NULL, 10);
	return errno || *word == '-' ? NULL : json_object_new_uint64(large);
}

/* People also type 007, 1. and 1e. */
static struct json_object *number(const char *word, bool strict)
{
	bool standard = is_standard_number(word);
	if (!standard &&
	    (strict || !strchr("-" DIGITS, *word) || word[strspn(word, DIGITS "+-.eE")]))
		return NULL;
	struct json_object *whole = whole_number(word);
	if (whole)
		return whole;
	char *end;
	double value = strtod(word, &end);
	/* It keeps its text, so that it is written again with every digit. */
	if (standard)
		return json_object_new_double_s(value, word);
	return end == word || end[strspn(end, "eE+-")] ? NULL : json_object_new_double(value);
}

bool json_word_decode(const char *word, bool strict, struct json_object **out)
{
	int (*compare)(const char *, const char *) = strict ? strcmp : strcasecmp;
	*out = NULL;
	if (compare(word, "null") == 0)
		return true;
	if (compare(word, "true") == 0 || compare(word, "false") == 0)
		*out = json_object_new_boolean(tolower(*word) == 't');
	else if (!strict && compare(word, "NaN") == 0)
		*out = json_object_new_double(NAN);
	else if (!strict && compare(word + (*word == '-'), "Infinity") == 0)
		*out = json_object_new_double(*word == '-' ? -INFINITY : INFINITY);
	else
		*out = number(word, strict);
	return *out != NULL;
}
