#include "profile/policy.h"
#include "profile/seccomp/diff.h"
#include "profile/seccomp/lint.h"
#include "project/lock.h"
#include "tests/unit/support.h"

TEST(the_table_is_sorted_and_refers_only_to_itself)
{
	for (const struct syscall *row = syscalls; row < syscalls + syscall_count; row++) {
		assert_true(row == syscalls || strcmp(row[-1].name, row->name) < 0);
		assert_true(!row->older ||
			    (syscall_find(row->older) && (row->traits & SAY_ENOSYS)));
		assert_true(!row->newer || syscall_on(syscall_find(row->newer), ABI_AARCH64));
		if (ability_guarded(row->ability))
			assert_false(row->traits & (START_ANY | START_BARE | BASELINE));
		if (row->traits & BY_CHANCE)
			assert_true(row->traits & (START_SOMETIMES | BASELINE));
	}
}

TEST(each_deciding_argument_belongs_to_a_call_and_has_what_its_rules_need)
{
	for (const struct argument *each = arguments; each->call; each++) {
		const struct syscall *row = syscall_find(each->call);
		assert_true(row && argument_of(row) == each && each->mask);
		assert_true(each->index < ARGUMENT_COUNT);
		assert_true((each->rules == RULES_BY_LIST) == (each->harmless != NULL));
		assert_true((each->rules == RULES_BY_ABILITY) == (each->value_count > 0));
		assert_true(each->rules != RULES_BY_FLAGS || each->classes);
		assert_true(!each->stands_for || syscall_find(each->stands_for));
		for (const struct pattern *safe = each->harmless; safe && safe->mask; safe++)
			assert_false(argument_guarded(row, safe->value) ||
				     argument_guarded(row, safe->value | ~safe->mask));
		for (const struct pattern *risky = each->hazards; risky && risky->mask; risky++)
			assert_true(argument_guarded(row, risky->value) &&
				    !patterns_match(each->harmless, risky->value));
	}
}

TEST(every_64_bit_call_has_a_row_and_the_new_ones_get_enosys)
{
	const enum abi hosts[] = { ABI_X86_64, ABI_AARCH64 };
	for (size_t i = 0; i < COUNT(hosts); i++) {
		for (uint32_t number = 0, back; number < ABI_NUMBERS; number++) {
			const char *name = abi_call_name(hosts[i], number);
			const struct syscall *row = syscall_find(name);
			if (name && !row)
				fail_msg("%s has no row", name);
			assert_true(!name ||
				    (abi_call_number(hosts[i], name, &back) && back == number));
			assert_true(!row || number < FIRST_SHARED_NUMBER ||
				    syscall_denial(row) == ENOSYS);
		}
	}
}

/* Any calls at all, guarded ones too, as if they had gone through. */
static void random_usage(uint64_t *seed, enum abi abi, struct usage *usage)
{
	static const uint32_t values[] = {
		0, 1, 2, 17, 0x40, 0x5412, 0x3d0f00, 0x10000011, 0x40000
	};
	static const char *const keyed[] = { "clone", "ioctl", "socket", "socketpair",
					     "personality" };
	for (size_t count = random_below(seed, 30); count > 0; count--) {
		struct sighting seen = { { abi }, .verdict = SECCOMP_RET_ALLOW };
		const char *name = count % 4 ? syscalls[random_below(seed, syscall_count)].name
					     : keyed[random_below(seed, COUNT(keyed))];
		seen.call.args[0] = seen.call.args[1] = values[random_below(seed, COUNT(values))];
		if (!abi_call_number(abi, name, &seen.call.number))
			continue;
		sighting_identify(&seen);
		usage_add(usage, &seen);
	}
}

TEST(observation_grants_what_it_saw_and_never_a_hazard)
{
	struct error err;
	for (uint64_t round = 0, seed = 7; round < 40; round++) {
		struct engine_model model = { round % 2 ? ABI_AARCH64 : ABI_X86_64 };
		AUTO(usage_free) struct usage usage = {};
		random_usage(&seed, model.abi, &usage);
		AUTO(policy_free) struct policy policy = {};
		policy_add(&policy,
			   &(struct policy_input){ model.abi, round % 3 == 0, .usage = &usage });
		AUTO(profile_free) struct profile *profile = policy_profile(&policy);
		AUTO(profile_free) struct profile *docker = profile_docker_default(model.abi);
		AUTO(filter_free) struct filter *filter = NULL, *widest = NULL;
		assert_ok(filter_compile(profile, &model, &filter, &err));
		assert_ok(filter_compile(docker, &model, &widest, &err));
		assert_string_equal(profile->architectures.items[0], abis[model.abi].profile_name);

		for (const struct sighting *seen = usage.items;
		     seen && seen < usage.items + usage.count; seen++)
			if (!argument_guarded(seen->row, seen->value) && !seen->row->number)
				assert_true(verdict_allows(filter_verdict(filter, &seen->call)));
		size_t count;
		const struct hazard *all = hazards(&count);
		for (size_t i = 0; i < count; i++)
			assert_false(hazard_admitted(&all[i], filter, model.abi, NULL));
		AUTO(differences_free) struct differences differences = {};
		assert_ok(filter_diff(widest, filter, &differences, &err));
		assert_int_equal(differences.counts[CHANGE_WIDER], 0);
		AUTO(findings_free) struct findings findings = {};
		profile_lint(profile, &model, &findings);
		if (findings.count)
			fail_msg("round %d: %s", (int)round, findings.items[0].message);
	}
}

TEST(an_allow_entry_opens_just_the_hazards_that_it_accepts)
{
	struct error err;
	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++) {
		struct policy_input input = {
			ABI_NATIVE, .allow = { &(struct access_entry){ ABILITY_BIT(ability) }, 1 }
		};
		AUTO(policy_free) struct policy policy = {};
		policy_add_recording(&policy, &input);
		AUTO(profile_free) struct profile *profile = policy_profile(&policy);
		AUTO(filter_free) struct filter *filter = NULL;
		assert_ok(filter_compile(profile, &ENGINE_MODEL_NATIVE, &filter, &err));
		size_t count;
		for (const struct hazard *hazard = hazards(&count); count--; hazard++)
			if (syscall_on(hazard->call, ABI_NATIVE) && !hazard->call->number &&
			    hazard_admitted(hazard, filter, ABI_NATIVE, NULL) !=
				    policy_input_accepts(&input, hazard))
				fail_msg("%s and %s", abilities[ability].name, hazard->call->name);
	}
}

TEST(a_lock_reads_back_as_it_was_written)
{
	struct error err;
	for (uint64_t round = 0, seed = 3; round < 50; round++) {
		AUTO(usage_free) struct usage usage = {};
		random_usage(&seed, ABI_AARCH64, &usage);
		AUTO(lock_free) struct lock *lock = xcalloc(1, sizeof(*lock)), *back = NULL;
		*lock = (struct lock){ xstrdup("a"), xstrdup("b"), xstrdup("linux/arm64") };
		lock_add_tool(lock, "tool", &(struct strv){}, &(struct recorded_tool){ usage },
			      NULL);
		AUTO(free) char *text = lock_to_text(lock);
		assert_ok(lock_parse(text, strlen(text), &back, &err));
		AUTO(free) char *again = lock_to_text(back);
		assert_string_equal(text, again);
	}
}

TEST(a_program_that_never_calls_brk_still_lets_crun_call_it)
{
	AUTO(policy_free) struct policy policy = {};
	policy_add(&policy, &(struct policy_input){ ABI_NATIVE, .exact = true });
	assert_int_equal(policy.origins[syscall_row(syscall_find("brk"))], ORIGIN_BASELINE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_program_that_never_calls_brk_still_lets_crun_call_it),
		cmocka_unit_test(the_table_is_sorted_and_refers_only_to_itself),
		cmocka_unit_test(
			each_deciding_argument_belongs_to_a_call_and_has_what_its_rules_need),
		cmocka_unit_test(every_64_bit_call_has_a_row_and_the_new_ones_get_enosys),
		cmocka_unit_test(observation_grants_what_it_saw_and_never_a_hazard),
		cmocka_unit_test(an_allow_entry_opens_just_the_hazards_that_it_accepts),
		cmocka_unit_test(a_lock_reads_back_as_it_was_written),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
