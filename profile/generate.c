/* Spells a policy as rules that Docker, Podman, containerd, runc and crun all read alike. */
#include "base/alloc.h"
#include "base/text.h"
#include "profile/policy.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static bool has_power(const struct policy *policy, enum ability ability)
{
	return policy->powers & ABILITY_BIT(ability);
}

/* The kernel ignores the upper half of these arguments, so the masks do too. */
static void allow_pattern(struct profile *profile, const struct syscall *call, uint32_t mask,
			  uint32_t value)
{
	struct condition test = { call->key.index, CMP_MASKED_EQ, mask, value };
	profile_add_rule(profile, call->name, SECCOMP_RET_ALLOW, &test, 1);
}

/* Every request but TIOCSTI and TIOCLINUX, which differ in their last four bits only. */
static void allow_other_requests(struct profile *profile, const struct syscall *call)
{
	for (uint32_t bit = 1U << 31; bit > 0xf; bit >>= 1)
		allow_pattern(profile, call, ~(bit - 1), (TIOCSTI ^ bit) & ~(bit - 1));
	for (uint32_t request = TIOCSTI & ~0xfU; request <= (TIOCSTI | 0xfU); request++)
		if (!argument_guarded(call, request))
			allow_pattern(profile, call, UINT32_MAX, request);
}

static int by_value(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	return (left > right) - (left < right);
}

static void allow_values(struct profile *profile, const struct policy *policy,
			 const struct syscall *call)
{
	for (const struct pattern *pattern = argument_harmless(call); pattern->mask; pattern++)
		allow_pattern(profile, call, pattern->mask, pattern->value);

	AUTO(free) uint32_t *values = NULL;
	size_t count = 0;
	for (size_t i = 0; i < policy->value_count; i++)
		if (policy->values[i].call == call)
			*APPEND(values, count) = policy->values[i].value;
	array_sort(values, count, sizeof(*values), by_value);
	for (size_t i = 0; i < count; i++)
		allow_pattern(profile, call, UINT32_MAX, values[i]);
}

static void allow_sockets(struct profile *profile, const struct policy *policy,
			  const struct syscall *call)
{
	for (uint32_t family = 0; family < AF_MAX; family++) {
		if (!has_power(policy, argument_ability(call, family)))
			continue;
		/* Of netlink only the routing protocol, 0, from which libc lists interfaces. */
		struct condition tests[] = { { 0, CMP_EQ, family }, { 2, CMP_EQ, 0 } };
		profile_add_rule(profile, call->name, SECCOMP_RET_ALLOW, tests,
				 family == AF_NETLINK ? 2 : 1);
	}
}

/* Adds the rules of a call that is allowed for some arguments; false if it is allowed for all. */
static bool allow_arguments(struct profile *profile, const struct policy *policy,
			    const struct syscall *call)
{
	const char *name = call->name;
	bool any = policy->any_value[syscall_row(call)];
	if (text_equal(name, "clone") && !has_power(policy, NAMESPACES)) {
		uint32_t required = has_power(policy, PROCESSES) ? 0 : CLONE_THREAD;
		allow_pattern(profile, call, CLONE_NAMESPACES | required, required);
	} else if (text_equal(name, "socket") && !has_power(policy, RAW_SOCKETS)) {
		allow_sockets(profile, policy, call);
	} else if (text_equal(name, "ioctl") && !has_power(policy, TERMINAL_INJECTION)) {
		if (any)
			allow_other_requests(profile, call);
		else
			allow_values(profile, policy, call);
	} else if ((text_equal(name, "prctl") && !any) ||
		   (text_equal(name, "socketpair") && !has_power(policy, RAW_SOCKETS)) ||
		   (text_equal(name, "personality") && !has_power(policy, ADMIN))) {
		allow_values(profile, policy, call);
	} else {
		return false;
	}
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
	add_refusals(profile, policy, compat, ENOSYS);
	add_refusals(profile, policy, compat, ENOTSUP);
	return profile;
}

size_t policy_size(const struct policy *policy)
{
	size_t size = 0;
	for (size_t row = 0; row < syscall_count; row++)
		size += policy->origins[row] != ORIGIN_NONE &&
			syscall_on(&syscalls[row], policy->abi);
	return size;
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
