/* Spells a policy as rules that Docker, Podman, containerd, runc and crun all read alike. */
#include "base/alloc.h"
#include "base/text.h"
#include "profile/policy.h"

#include <sys/socket.h>

static bool has_power(const struct policy *policy, enum ability ability)
{
	return policy->powers & ABILITY_BIT(ability);
}

/* The kernel ignores the upper half of these arguments, so the masks do too. */
static void allow_pattern(struct profile *profile, const struct syscall *call, uint32_t mask,
			  uint32_t value)
{
	struct condition test = { argument_of(call)->index, CMP_MASKED_EQ, mask, value };
	profile_add_rule(profile, call->name, SECCOMP_RET_ALLOW, &test, 1);
}

/* Every value but the guarded ones, which are all among the sixteen around `guarded`. */
static void allow_unguarded_values(struct profile *profile, const struct syscall *call,
				   uint32_t guarded)
{
	for (uint32_t bit = 1U << 31; bit > 0xf; bit >>= 1)
		allow_pattern(profile, call, ~(bit - 1), (guarded ^ bit) & ~(bit - 1));
	for (uint32_t value = guarded & ~0xfU; value <= (guarded | 0xfU); value++)
		if (!argument_guarded(call, value))
			allow_pattern(profile, call, UINT32_MAX, value);
}

static int by_value(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	return (left > right) - (left < right);
}

static void allow_by_list(struct profile *profile, const struct policy *policy,
			  const struct syscall *call)
{
	for (const struct pattern *pattern = argument_of(call)->harmless; pattern->mask; pattern++)
		allow_pattern(profile, call, pattern->mask, pattern->value);
	const struct pattern *more =
		has_power(policy, NETWORK) ? argument_of(call)->with_network : NULL;
	for (const struct pattern *pattern = more; pattern && pattern->mask; pattern++)
		allow_pattern(profile, call, pattern->mask, pattern->value);

	AUTO(free) uint32_t *values = NULL;
	size_t count = 0;
	for (size_t i = 0; i < policy->value_count; i++)
		if (policy->values[i].call == call &&
		    !patterns_match(more, policy->values[i].value))
			*APPEND(values, count) = policy->values[i].value;
	array_sort(values, count, sizeof(*values), by_value);
	for (size_t i = 0; i < count; i++)
		allow_pattern(profile, call, UINT32_MAX, values[i]);
}

static void allow_by_ability(struct profile *profile, const struct policy *policy,
			     const struct syscall *call)
{
	for (uint32_t value = 0; value < argument_of(call)->value_count; value++) {
		if (!has_power(policy, argument_ability(call, value)))
			continue;
		const struct value_class *kind = argument_class(call, value);
		struct condition tests[] = { { argument_of(call)->index, CMP_EQ, value },
					     { kind ? kind->zero_index : 0, CMP_EQ, 0 } };
		profile_add_rule(profile, call->name, SECCOMP_RET_ALLOW, tests,
				 tests[1].index ? 2 : 1);
	}
}

/* Guarded flags must be clear. The others must be set, unless a call without them is granted. */
static void allow_by_flags(struct profile *profile, const struct policy *policy,
			   const struct syscall *call)
{
	const struct argument *argument = argument_of(call);
	uint32_t forbidden = 0, required = 0;
	for (const struct value_class *each = argument->classes; each->pattern.mask; each++) {
		if (ability_guarded(each->ability))
			forbidden |= each->pattern.mask;
		else if (!has_power(policy, argument->otherwise))
			required |= each->pattern.mask;
	}
	allow_pattern(profile, call, forbidden | required, required);
}

/* Adds the rules of a call that is allowed for some arguments; false if it is allowed for all. */
static bool allow_arguments(struct profile *profile, const struct policy *policy,
			    const struct syscall *call)
{
	const struct argument *argument = argument_of(call);
	bool any = policy->any_value[syscall_row(call)];
	if (argument->rules == RULES_NONE || (policy->powers & argument->freed_by) ||
	    (any && !argument->classes))
		return false;
	if (argument->rules == RULES_BY_FLAGS)
		allow_by_flags(profile, policy, call);
	else if (argument->rules == RULES_BY_ABILITY)
		allow_by_ability(profile, policy, call);
	else if (any && !ability_guarded(argument->otherwise))
		allow_unguarded_values(profile, call, argument->classes[0].pattern.value);
	else
		allow_by_list(profile, policy, call);
	return true;
}

static bool is_covered(const struct policy *policy, const struct syscall *call, enum abi compat)
{
	return syscall_on(call, policy->abi) || (policy->compat && syscall_on(call, compat));
}

static void add_refusals(struct profile *profile, const struct policy *policy, enum abi compat,
			 int refusal)
{
	struct rule *rule =
		profile_add_rule(profile, NULL, SECCOMP_RET_ERRNO | (uint32_t)refusal, NULL, 0);
	for (size_t row = 0; row < syscall_count; row++)
		if (policy->origins[row] == ORIGIN_NONE &&
		    syscall_denial(&syscalls[row]) == refusal &&
		    is_covered(policy, &syscalls[row], compat))
			strv_add(&rule->names, syscalls[row].name);
	profile->rule_count -= rule->names.count == 0;
}

static void add_excuses(struct profile *profile, const struct policy *policy)
{
	for (const struct argument *each = arguments; each->call; each++) {
		const struct condition tests[] = { { each->index, CMP_EQ, each->excused.value },
						   { each->excused.index, CMP_EQ,
						     each->excused.other } };
		if (each->excused.refusal && !(policy->powers & each->freed_by))
			profile_add_rule(profile, each->call,
					 SECCOMP_RET_ERRNO | (uint32_t)each->excused.refusal, tests,
					 COUNT(tests));
	}
}

struct profile *policy_profile(const struct policy *policy)
{
	/* EPERM, since Docker 20.10 ignores any other default. Other errnos get rules of their own.
	 */
	struct profile *profile = profile_new(SECCOMP_RET_ERRNO | EPERM);
	enum abi compat = policy->abi == ABI_X86_64 ? ABI_I386 : ABI_ARM;
	/* Before 1.1.15, runc gave ENOSYS for newer calls only on listed architectures. */
	strv_add(&profile->architectures, abis[policy->abi].profile_name);
	if (policy->compat)
		strv_add(&profile->architectures, abis[compat].profile_name);

	profile_add_rule(profile, NULL, SECCOMP_RET_ALLOW, NULL, 0);
	for (size_t row = 0; row < syscall_count; row++) {
		const struct syscall *call = &syscalls[row];
		if (policy->origins[row] != ORIGIN_NONE && is_covered(policy, call, compat) &&
		    !allow_arguments(profile, policy, call))
			strv_add(&profile->rules[0].names, call->name);
	}
	add_excuses(profile, policy);
	add_refusals(profile, policy, compat, ENOSYS);
	add_refusals(profile, policy, compat, ENOTSUP);
	return profile;
}

int policy_compile(const struct policy *policy, struct filter **out, struct error *err)
{
	AUTO(profile_free) struct profile *profile = policy_profile(policy);
	return filter_compile(profile, &(struct engine_model){ policy->abi }, out, err);
}

char *policy_text(const struct policy *policy)
{
	AUTO(profile_free) struct profile *profile = policy_profile(policy);
	return profile_to_text(profile);
}

struct profile *profile_docker_default(enum abi abi)
{
	struct profile *profile = profile_new(SECCOMP_RET_ERRNO | EPERM);
	for (enum abi other = 0; other < ABI_COUNT; other++)
		if (abis[other].host == abi)
			strv_add(&profile->architectures, abis[other].profile_name);

	const struct policy policy = { abi, .powers = ABILITY_BIT(PROCESSES) };
	profile_add_rule(profile, NULL, SECCOMP_RET_ALLOW, NULL, 0);
	for (const struct syscall *call = syscalls; call < syscalls + syscall_count; call++) {
		if (text_equal(call->name, "clone") || text_equal(call->name, "personality"))
			allow_arguments(profile, &policy, call);
		else if (syscall_in_docker_default(call) && !text_equal(call->name, "socket"))
			strv_add(&profile->rules[0].names, call->name);
	}
	const struct condition families[] = {
		{ 0, CMP_LT, AF_ALG },
		{ 0, CMP_EQ, AF_NFC },
		{ 0, CMP_GT, AF_VSOCK },
	};
	for (size_t i = 0; i < COUNT(families); i++)
		profile_add_rule(profile, "socket", SECCOMP_RET_ALLOW, &families[i], 1);
	profile_add_rule(profile, "clone3", SECCOMP_RET_ERRNO | ENOSYS, NULL, 0);
	strv_add(&profile_add_rule(profile, "chroot", SECCOMP_RET_ALLOW, NULL, 0)->includes.caps,
		 "CAP_SYS_CHROOT");
	return profile;
}
