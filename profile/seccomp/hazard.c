#include "profile/seccomp/hazard.h"

#include "base/alloc.h"

static struct hazard *hazard_list;
static size_t hazard_count;

static void add_value_hazard(const struct syscall *call, struct pattern pattern)
{
	*APPEND(hazard_list, hazard_count) =
		(struct hazard){ call, argument_ability(call, pattern.value), pattern,
				 !patterns_match(argument_of(call)->docker_refuses,
						 pattern.value) };
}

static void add_hazards(const struct syscall *call)
{
	const struct argument *argument = argument_of(call);
	size_t before = hazard_count;
	for (uint32_t value = 1; value < argument->value_count; value++)
		add_value_hazard(call, (struct pattern){ UINT32_MAX, value });
	for (const struct pattern *each = argument->hazards; each && each->mask; each++)
		add_value_hazard(call, *each);
	if (hazard_count == before && ability_guarded(call->ability))
		*APPEND(hazard_list, hazard_count) =
			(struct hazard){ call, call->ability,
					 .in_docker = syscall_in_docker_default(call) };
}

const struct hazard *hazards(size_t *count)
{
	if (!hazard_list)
		for (size_t i = 0; i < syscall_count; i++)
			add_hazards(&syscalls[i]);
	*count = hazard_count;
	return hazard_list;
}

bool hazard_admitted(const struct hazard *hazard, const struct filter *filter, enum abi abi,
		     struct call *example)
{
	const struct argument *argument = argument_of(hazard->call);
	struct pattern wanted = argument->stands_for
					? (struct pattern){ UINT32_MAX, argument->selector }
					: hazard->pattern;
	struct question question = { abi, 0, argument->index, wanted.mask, wanted.value };
	return abi_call_number(abi, hazard->call->name, &question.number) &&
	       explore_admits(filter, &question, example);
}
