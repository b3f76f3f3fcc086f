#include "profile/deny.h"

#include "profile/policy.h"

int deny_check_entry(const struct access_entry *entry, struct error *err)
{
	if (entry->abilities & ABILITY_BIT(BASIC))
		return error_set(err, -EINVAL,
				 "ability: no program runs without basic; deny single syscalls");
	if (entry->value_count)
		return error_set(err, -EINVAL,
				 "values: single values can be allowed, but not denied");
	STRV_EACH(name, &entry->syscalls)
		if (syscall_find(name)->traits & (START_ANY | BY_CHANCE))
			return error_set(err, -EINVAL,
					 "syscalls: %s cannot be denied, since the runtime or the "
					 "kernel itself makes that call",
					 name);
	return 0;
}

static bool is_denied(const struct policy_input *input, enum ability ability)
{
	return access_list_find(&input->deny, input->tool, NULL, ability) != NULL;
}

/* An allowed ability may need every value of a call, those of a denied one too. */
static int check_values(const struct policy_input *input, const struct policy *policy,
			const struct argument *argument, struct error *err)
{
	uint64_t freeing = policy->powers & argument->freed_by;
	if (!freeing || !policy->origins[syscall_row(syscall_find(argument->call))])
		return 0;
	enum ability denied = argument->otherwise;
	for (const struct value_class *each = argument->classes; each->pattern.mask; each++)
		denied = is_denied(input, each->ability) ? each->ability : denied;
	if (!is_denied(input, denied))
		return 0;
	return error_set(
		err, -EINVAL, "%s cannot be denied while %s is allowed, which opens all of %s",
		abilities[denied].name, abilities[__builtin_ctzll(freeing)].name, argument->call);
}

static int check_side_doors(const struct policy_input *input, const struct policy *policy,
			    struct error *err)
{
	static const struct {
		const char *call;
		enum ability opens;
	} doors[] = {
		{ "clone3", THREADS },
		{ "clone3", PROCESSES },
		{ "io_uring_setup", LOCAL_IPC },
		{ "io_uring_setup", NETWORK },
		{ "io_uring_setup", RAW_SOCKETS },
		{ "io_uring_setup", XATTRS },
	};
	for (size_t i = 0; i < COUNT(doors); i++)
		if (policy->origins[syscall_row(syscall_find(doors[i].call))] &&
		    is_denied(input, doors[i].opens))
			return error_set(err, -EINVAL,
					 "%s cannot be denied while %s is allowed, which does the "
					 "same out of a filter's sight",
					 abilities[doors[i].opens].name, doors[i].call);
	return 0;
}

int deny_check(const struct policy_input *input, bool own_mounts, struct error *err)
{
	if (!input->deny.count)
		return 0;
	for (size_t i = 0; i < input->deny.count; i++)
		TRY(deny_check_entry(&input->deny.items[i], err));
	if (is_denied(input, READ_FILES))
		return error_set(err, -EINVAL,
				 "read-files cannot be denied, since the runtime opens and lists "
				 "files under the same filter; deny single syscalls");
	if (is_denied(input, CHANGE_FILES) && !own_mounts)
		return error_set(
			err, -EINVAL,
			"change-files cannot be denied by a profile alone, since the runtime opens "
			"a file for writing under the same filter; mount the files read-only");

	AUTO(policy_free) struct policy policy = {};
	policy_add(&policy, input);
	for (const struct argument *each = arguments; each->call; each++)
		TRY(check_values(input, &policy, each, err));
	return check_side_doors(input, &policy, err);
}
