/* Properties of diff and merge, checked by running the filters on sampled calls. */
#include "profile/seccomp/diff.h"
#include "profile/seccomp/lint.h"
#include "profile/seccomp/merge.h"
#include "tests/unit/support.h"

#define ROUNDS 150
#define SAMPLES 400

static struct filter *compile(const struct profile *profile)
{
	struct error err;
	struct filter *filter = NULL;
	assert_ok(filter_compile(profile, &ENGINE_MODEL_NATIVE, &filter, &err));
	return filter;
}

static size_t count_differences(const struct profile *a, const struct profile *b)
{
	struct error err;
	AUTO(filter_free) struct filter *left = compile(a), *right = compile(b);
	AUTO(differences_free) struct differences differences = {};
	assert_ok(filter_diff(left, right, &differences, &err));
	return differences.count;
}

TEST(a_profile_equals_itself_rewritten_reordered_and_merged)
{
	struct error err;
	for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
		AUTO(profile_free)
		struct profile *profile = random_profile(&seed), *read = NULL, *merged = NULL;
		AUTO(free) char *text = profile_to_text(profile);
		assert_ok(profile_parse(text, strlen(text), &ENGINE_MODEL_NATIVE, &read, &err));
		assert_int_equal(count_differences(profile, read), 0);

		/* Rules for one call keep their order, which libseccomp can be sensitive to. */
		AUTO(profile_free) struct profile *reordered = profile_copy_header(profile);
		for (size_t name = COUNT(random_names); name-- > 0;)
			for (size_t i = 0; i < profile->rule_count; i++)
				if (strv_contains(&profile->rules[i].names, random_names[name]))
					strv_add(&profile_copy_rule(reordered, &profile->rules[i])
							  ->names,
						 random_names[name]);
		assert_int_equal(count_differences(profile, reordered), 0);

		AUTO(strv_free) struct strv notes = {};
		assert_ok(profile_merge(profile, profile, round % 2, &ENGINE_MODEL_NATIVE, &merged,
					&notes, &err));
		assert_int_equal(count_differences(profile, merged), 0);
	}
}

TEST(a_diff_misses_nothing_and_its_examples_are_true)
{
	struct error err;
	for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
		AUTO(profile_free)
		struct profile *a = random_profile(&seed), *b = random_profile(&seed);
		AUTO(filter_free) struct filter *left = compile(a), *right = compile(b);
		AUTO(differences_free) struct differences found = {};
		AUTO(strv_free) struct strv differing = {};
		assert_ok(filter_diff(left, right, &found, &err));
		for (size_t i = 0; i < found.count; i++) {
			const struct call *example = &found.items[i].example;
			assert_int_equal(filter_verdict(left, example), found.items[i].before);
			assert_int_equal(filter_verdict(right, example), found.items[i].after);
			strv_add(&differing, abi_call_name(example->abi, example->number));
		}
		for (size_t i = 0; i < SAMPLES; i++) {
			const char *name = random_names[i % COUNT(random_names)];
			uint64_t first = random_edge(&seed), second = random_edge(&seed);
			if (verdict_of(left, name, first, second) !=
			    verdict_of(right, name, first, second))
				assert_true(strv_contains(&differing, name));
		}
	}
}

static bool is_miscompiled(const struct profile *profile)
{
	AUTO(findings_free) struct findings findings = {};
	profile_lint(profile, &ENGINE_MODEL_NATIVE, &findings);
	for (size_t i = 0; i < findings.count; i++)
		if (text_equal(findings.items[i].rule, "miscompiled"))
			return true;
	return false;
}

TEST(a_merge_allows_exactly_what_either_or_both_allow)
{
	struct error err;
	size_t refused = 0;
	for (uint64_t round = 0, seed = 3; round < 2 * (uint64_t)ROUNDS; round++) {
		bool intersect = round % 2;
		AUTO(profile_free)
		struct profile *a = random_profile(&seed), *b = random_profile(&seed);
		AUTO(profile_free) struct profile *merged = NULL;
		AUTO(strv_free) struct strv notes = {};
		if (profile_merge(a, b, intersect, &ENGINE_MODEL_NATIVE, &merged, &notes, &err) <
		    0) {
			/* No profile can state it, or lint finds that an input does not do what it
			 * says. */
			if (!strstr(err.text, "too many rules") &&
			    !strstr(err.text, "limit of 2000 rules") && !is_miscompiled(a) &&
			    !is_miscompiled(b))
				fail_msg("round %d: %s", (int)round, err.text);
			refused++;
			continue;
		}
		AUTO(filter_free)
		struct filter *left = compile(a), *right = compile(b), *both = compile(merged);
		for (size_t i = 0; i < SAMPLES; i++) {
			const char *name = random_names[i % COUNT(random_names)];
			uint64_t first = random_edge(&seed), second = random_edge(&seed);
			int votes = verdict_allows(verdict_of(left, name, first, second)) +
				    verdict_allows(verdict_of(right, name, first, second));
			assert_int_equal(verdict_allows(verdict_of(both, name, first, second)),
					 votes > intersect);
		}
	}
	assert_true(refused < ROUNDS / 15);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_profile_equals_itself_rewritten_reordered_and_merged),
		cmocka_unit_test(a_diff_misses_nothing_and_its_examples_are_true),
		cmocka_unit_test(a_merge_allows_exactly_what_either_or_both_allow),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
