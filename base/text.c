#include "base/text.h"

#include "base/alloc.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#define LONGEST_SUGGESTION 64
#define REPLACEMENT_CHARACTER 0xfffd

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);
	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static bool is_character(uint32_t point)
{
	return point <= 0x10ffff && (point < 0xd800 || point > 0xdfff);
}

static size_t decode(const char *text, size_t available, uint32_t *point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	*point = bytes[0];
	if (*point < 0x80)
		return 1;

	size_t length = *point >= 0xf0 ? 4 : *point >= 0xe0 ? 3 : 2;
	if (*point < 0xc0 || *point > 0xf4 || length > available)
		return 0;
	*point &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (bytes[i] & 0x3f);
	}
	return *point < smallest[length] || !is_character(*point) ? 0 : length;
}

size_t text_utf8_length(const char *text, size_t available)
{
	uint32_t point;
	return available ? decode(text, available, &point) : 0;
}

size_t text_whole_length(const char *text, size_t length)
{
	for (size_t back = 1; back <= 3 && back <= length; back++) {
		unsigned char byte = (unsigned char)text[length - back];
		if ((byte & 0xc0) != 0x80)
			return (byte >= 0xf0   ? 4U
				: byte >= 0xe0 ? 3U
				: byte >= 0xc0 ? 2U
					       : 1U) > back
				       ? length - back
				       : length;
	}
	return length;
}

size_t text_count_lines(const char *text, size_t length)
{
	size_t count = 0;
	for (size_t i = 0; i < length; i++)
		count += text[i] == '\n';
	return count;
}

void text_add_base64(struct buf *out, const void *data, size_t length)
{
	const unsigned char *bytes = data;
	for (size_t at = 0; at < length; at += 3) {
		uint32_t bits = 0;
		for (size_t i = at; i < at + 3; i++)
			bits = bits << 8 | (i < length ? bytes[i] : 0);
		char group[] = "====";
		for (size_t i = 0; i < 4 && at + i <= length; i++)
			group[i] = BASE64_DIGITS[bits >> (18 - 6 * i) & 63];
		buf_add(out, group, 4);
	}
}

void text_add_character(struct buf *out, uint32_t point)
{
	static const unsigned char leads[] = { 0, 0, 0xc0, 0xe0, 0xf0 };
	point = is_character(point) ? point : REPLACEMENT_CHARACTER;
	size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
	unsigned char bytes[4];
	for (size_t i = length - 1; i > 0; i--, point >>= 6)
		bytes[i] = (unsigned char)(0x80 | (point & 0x3f));
	bytes[0] = (unsigned char)(leads[length] | point);
	buf_add(out, bytes, length);
}

void text_add_utf8(struct buf *out, const char *text, size_t length)
{
	size_t start = 0;
	for (size_t at = 0; at < length;) {
		size_t step = text_utf8_length(text + at, length - at);
		if (step) {
			at += step;
			continue;
		}
		buf_add(out, text + start, at - start);
		text_add_character(out, REPLACEMENT_CHARACTER);
		start = ++at;
	}
	buf_add(out, text + start, length - start);
}

static bool steers_terminal(uint32_t point)
{
	return point < 0x20 || (point >= 0x7f && point < 0xa0) ||
	       (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

char *text_printable(const char *text, bool keep_lines)
{
	struct buf out = {};
	for (const char *end = text + strlen(text); text < end;) {
		uint32_t point;
		size_t length = decode(text, (size_t)(end - text), &point);
		bool layout = keep_lines && (point == '\n' || point == '\t');
		if (length && (layout || !steers_terminal(point))) {
			buf_add(&out, text, length);
			text += length;
		} else {
			buf_printf(&out, "\\x%02x", (unsigned char)*text++);
		}
	}
	return buf_take(&out);
}

void text_add_markup(struct buf *out, const char *text)
{
	AUTO(free) char *printable = text_printable(text, true);
	for (const char *c = printable; *c; c++) {
		/* U+FFFE and U+FFFF are UTF-8, but not XML. */
		if (text_after(c, "\xef\xbf\xbe") || text_after(c, "\xef\xbf\xbf"))
			c += 2;
		else if (strchr("&<>\"'", *c))
			buf_printf(out, "&#%d;", *c);
		else
			buf_add(out, c, 1);
	}
}

char *text_excerpt(const char *text, size_t limit)
{
	size_t length = strlen(text);
	bool cut = length > limit;
	AUTO(strv_free) struct strv words = {};
	if (cut)
		strv_add(&words, "...");
	strv_split(&words, cut ? text + length - limit : text, " \t\r\n");
	return strv_join(&words, " ");
}

static size_t least(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Edits between two words, ignoring case; swapping neighbours is one edit. */
static size_t distance(const char *a, const char *b)
{
	size_t rows = strlen(a), columns = strlen(b);
	if (rows >= LONGEST_SUGGESTION || columns >= LONGEST_SUGGESTION)
		return SIZE_MAX;

	unsigned char cost[LONGEST_SUGGESTION][LONGEST_SUGGESTION] = {};
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t best = i + j;
			if (i && j) {
				bool differ = strncasecmp(a + i - 1, b + j - 1, 1) != 0;
				best = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
					     cost[i - 1][j - 1] + (size_t)differ);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = least(best, cost[i - 2][j - 2] + 1U);
			cost[i][j] = (unsigned char)best;
		}
	}
	return cost[rows][columns];
}

char *text_suggest(const char *word, const struct strv *candidates)
{
	const char *best = NULL;
	size_t bound = 2 + strlen(word) / 4;
	STRV_EACH(candidate, candidates) {
		size_t edits = distance(word, candidate);
		if (edits < bound) {
			bound = edits;
			best = candidate;
		}
	}
	return best ? xasprintf("; did you mean \"%s\"?", best) : xstrdup("");
}

char *text_suggest_or_list(const char *word, const struct strv *candidates)
{
	AUTO(free) char *hint = text_suggest(word, candidates), *all = strv_join(candidates, ", ");
	return *hint ? MOVE(hint) : xasprintf("; there are %s", all);
}

bool text_to_u64(const char *text, uint64_t *out)
{
	const char *digits = text + (*text == '-');
	if (!isdigit((unsigned char)*digits))
		return false;
	char *end;
	errno = 0;
	uint64_t value = strtoull(text, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
	if (errno || *end)
		return false;
	*out = value;
	return true;
}

static const char units[] = "kmgt";

bool text_to_size(const char *text, uint64_t *out)
{
	size_t digits = strspn(text, "0123456789.");
	char *end;
	double value = strtod(text, &end);
	if (!digits || end != text + digits)
		return false;

	end += *end == ' ';
	const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
	if (unit) {
		value *= (double)(KIB << 10 * (unit - units));
		end += 1 + (tolower((unsigned char)end[1]) == 'i');
	}
	if ((*end && strcasecmp(end, "b") != 0) || value > (double)(GIB * GIB))
		return false;
	*out = (uint64_t)value;
	return true;
}

char *text_from_size(uint64_t size)
{
	size_t steps = 0;
	for (; size && size % KIB == 0 && units[steps]; steps++)
		size /= KIB;
	return xasprintf("%" PRIu64 "%.*s", size, steps > 0, steps ? units + steps - 1 : "");
}
