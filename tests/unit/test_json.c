#include "base/json.h"
#include "base/json_edit.h"
#include "base/json_lexer.h"
#include "base/json_span.h"
#include "tests/unit/support.h"

TEST(json_errors_name_the_place_and_cause)
{
	static const char *const cases[][2] = {
		{ "{\n  // note\n}", "line 2, column 3: a comment" },
		{ "[1,\n]", "line 2, column 1: a trailing comma" },
		{ "\xef\xbb\xbf{}", "byte-order mark" },
		{ "{\"a\": ", "ends too early" },
		{ "{} {}", "line 1, column 4" },
		{ "{\xe2\x80\x9c"
		  "a\": 1}",
		  "typographic" },
		{ "\"\xe9\"", "not UTF-8" },
		{ "{'a': 1}", "line 1, column 2: a single quote" },
		{ "[\"a\nb\"]", "line 1, column 4: a control character" },
		{ "[\"C:\\dir\"]", "line 1, column 5: a backslash" },
		{ "```json\n{}\n```", "line 1, column 1: a Markdown fence" },
		{ "[NaN]", "line 1, column 2: not a number" },
		{ "[01]", "line 1, column 2: not a number" },
		{ "[1 2]", "line 1, column 4: expected , or ]" },
		{ "{\"a\" 1}", "line 1, column 6: expected :" },
		{ "{a: 1}", "line 1, column 2: expected a key" },
		{ "[\"a", "ends too early" },
	};
	for (size_t i = 0; i < COUNT(cases); i++) {
		struct error err;
		struct json_object *value = NULL;
		assert_int_equal(
			json_parse(cases[i][0], strlen(cases[i][0]), JSON_STRICT, &value, &err),
			-EINVAL);
		assert_contains(err.text, cases[i][1]);
	}
}

TEST(an_item_is_added_in_place)
{
	static const char *const cases[][2] = {
		{ "{'a': {'k': []}}", "{'a': {'k': []},\n  'k': [\n    9\n  ]}" },
		{ "{'k': [], 'z': [1]}", "{'k': [\n    9], 'z': [1]}" },
		{ "{'k': [[1] // one ]\n]}", "{'k': [[1], // one ]\n    9\n]}" },
		{ "{'k': [1 // one\r\n]}", "{'k': [1, // one\r\n    9\r\n]}" },
		{ "{'b': 'k',\r\n'k': [1,],}", "{'b': 'k',\r\n'k': [1,\r\n    9],}" },
	};
	for (size_t i = 0; i < COUNT(cases); i++) {
		AUTO(free) char *before = quoted(cases[i][0]), *after = quoted(cases[i][1]);
		AUTO(buf_free) struct buf edited = {};
		json_append_in_place(before, strlen(before), "k", "9", &edited);
		assert_string_equal(edited.data, after);
	}
}

TEST(values_are_written_as_they_were_read)
{
	struct error err;
	const char text[] = "[18446744073709551621,-9223372036854775809,18446744073709551615,"
			    "0.10,1E400,\"\\u0000\\n\xe2\x98\x83\",null]";
	AUTO(json_object_put) struct json_object *value = NULL;
	assert_ok(json_parse(text, strlen(text), JSON_STRICT, &value, &err));
	assert_string_equal(json_compact(value), text);
}

TEST(no_quote_or_comment_hides_values_from_the_limit)
{
	static const char *const openings[] = { "{'\"':[", "[/* \" */", "[// \"\n", "[\"\\\\\"," };
	for (size_t i = 0; i < COUNT(openings); i++) {
		struct error err;
		struct json_object *value = NULL;
		AUTO(buf_free) struct buf text = {};
		buf_puts(&text, openings[i]);
		for (int n = 0; n < JSON_VALUE_LIMIT / 4 + 1; n++)
			buf_puts(&text, "{},");
		assert_int_equal(json_parse(text.data, text.length, JSON_TYPED, &value, &err),
				 -EFBIG);
		assert_int_equal(json_parse(text.data, text.length, JSON_STRICT, &value, &err),
				 -EFBIG);
	}
}

#define PICK(seed, choices) (choices)[random_below(seed, COUNT(choices))]

/* As a person might type it; now and then with a mistake. */
static void add_random_value(uint64_t *seed, int depth, struct buf *out)
{
	static const char *const gaps[] = { "", "", " ", "\r\n\t", "/* ' */", "// \"\n" };
	static const char *const words[] = { "true",
					     "False",
					     "NULL",
					     "null",
					     "0",
					     "-0",
					     "007",
					     "1.",
					     "-.5",
					     "1e",
					     "2.5E-3",
					     "-12",
					     "9223372036854775808",
					     "-infinity",
					     "+1",
					     "1.2.3",
					     "-" };
	static const char *const pieces[] = { "a",	  "\\n", "\\\\",    "\\\"",    "\\/",
					      "\xc3\xa9", "\t",	 "\\u00e9", "\\uD83D", "\\ude00",
					      "\\u0041",  "//",	 "]",	    "\\q",     "\\u12" };
	size_t kind = depth < 0 ? 0 : random_below(seed, depth < 3 ? 4 : 2);
	size_t count = random_below(seed, 4);
	const char *quote = random_below(seed, 4) ? "\"" : "'";
	buf_puts(out, PICK(seed, gaps));
	buf_puts(out, (const char *[]){ quote, PICK(seed, words), "[", "{" }[kind]);
	for (size_t i = 0; kind == 0 && i < count; i++)
		buf_puts(out, PICK(seed, pieces));
	for (size_t i = 0; kind >= 2 && i < count; i++) {
		if (kind == 3) {
			add_random_value(seed, -1, out);
			buf_puts(out, ":");
		}
		add_random_value(seed, depth + 1, out);
		buf_puts(out, random_below(seed, 20) < (i + 1 < count ? 19 : 5) ? "," : "");
	}
	buf_puts(out, (const char *[]){ quote, "", "]", "}" }[kind]);
	buf_puts(out, PICK(seed, gaps));
}

/* Manifests and locks that were stored when json-c read them must go on meaning the same. */
TEST(typed_text_means_what_it_means_to_json_c)
{
	size_t accepted = 0, strict = 0, rounds = 20000;
	for (uint64_t round = 0, seed = 5; round < rounds; round++) {
		struct error err;
		AUTO(buf_free) struct buf text = {};
		buf_puts(&text, "[");
		add_random_value(&seed, 0, &text);
		buf_puts(&text, "]");
		AUTO(json_object_put)
		struct json_object *theirs = json_tokener_parse(text.data), *ours = NULL,
				   *again = NULL;
		bool parsed = json_parse(text.data, text.length, JSON_TYPED, &ours, &err) == 0;
		if (parsed != (theirs != NULL) || !json_object_equal(ours, theirs))
			fail_msg("%s: %s against %s", text.data, json_compact(ours),
				 json_compact(theirs));
		accepted += parsed;
		if (json_parse(text.data, text.length, JSON_STRICT, &again, &err) == 0)
			strict++;
		assert_true(!again || json_object_equal(ours, again));
	}
	assert_true(accepted > rounds / 3 && accepted < rounds && strict > rounds / 20 &&
		    strict < accepted);
}

TEST(a_value_means_the_same_as_a_span_and_its_end_is_found_from_any_cut)
{
	size_t checked = 0;
	for (uint64_t round = 0, seed = 6; round < 20000; round++) {
		struct error err;
		struct json_span whole;
		AUTO(buf_free) struct buf text = {};
		buf_puts(&text, "{\"k\": 1, \"\\u006b\":");
		add_random_value(&seed, 0, &text);
		buf_puts(&text, ", \"kk\": {\"k\": \"}\"}}");
		AUTO(json_object_put) struct json_object *parsed = NULL, *again = NULL;
		int r = json_parse(text.data, text.length, JSON_STRICT, &parsed, &err);
		assert_int_equal(json_span_of(text.data, text.length, &whole, &err), r);
		if (r < 0)
			continue;
		AUTO(free) char *value = json_span_compact(json_span_get(whole, "k"));
		assert_ok(json_parse(value, strlen(value), JSON_STRICT, &again, &err));
		assert_true(json_object_equal(again, json_get(parsed, "k")) &&
			    !strchr(value, '\n'));

		struct json_progress progress = {};
		for (size_t part = 0; part < text.length; part += random_below(&seed, 5))
			assert_false(json_progress_follow(&progress, text.data, part));
		assert_true(json_progress_follow(&progress, text.data, text.length));
		checked++;
	}
	assert_true(checked > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_errors_name_the_place_and_cause),
		cmocka_unit_test(an_item_is_added_in_place),
		cmocka_unit_test(
			a_value_means_the_same_as_a_span_and_its_end_is_found_from_any_cut),
		cmocka_unit_test(values_are_written_as_they_were_read),
		cmocka_unit_test(no_quote_or_comment_hides_values_from_the_limit),
		cmocka_unit_test(typed_text_means_what_it_means_to_json_c),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
