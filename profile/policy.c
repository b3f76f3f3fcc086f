#include "profile/policy.h"

#include "base/alloc.h"

#include <string.h>

#define STARTING (ABILITY_BIT(THREADS) | ABILITY_BIT(PROCESSES))

const char *origin_name(enum origin origin)
{
	static const char *const names[] = {
		"none",	    "init",    "ability",  "reachable",
		"baseline", "runtime", "observed", "manifest",
	};
	return names[origin];
}

void policy_free(struct policy *policy)
{
	free(policy->values);
	*policy = (struct policy){};
}

static void admit(struct policy *policy, const struct syscall *call, enum origin origin)
{
	enum origin *known = &policy->origins[syscall_row(call)];
	*known = origin > *known ? origin : *known;
	if (call->newer && !syscall_on(call, policy->abi))
		admit(policy, syscall_find(call->newer), origin);
}

static void admit_named(struct policy *policy, const char *name, enum origin origin)
{
	admit(policy, syscall_find(name), origin);
}

static void admit_value(struct policy *policy, const struct syscall *call, uint32_t value)
{
	const struct argument *argument = argument_of(call);
	if (argument->rules != RULES_BY_LIST || patterns_match(argument->harmless, value))
		return;
	for (size_t i = 0; i < policy->value_count; i++)
		if (policy->values[i].call == call && policy->values[i].value == value)
			return;
	*APPEND(policy->values, policy->value_count) = (struct extra_value){ call, value };
}

static void admit_whole(struct policy *policy, uint64_t set, enum origin origin)
{
	for (const struct syscall *call = syscalls; call < syscalls + syscall_count; call++)
		if (set & ABILITY_BIT(call->ability))
			admit(policy, call, origin);
	/* Sockets open only by an allow entry. */
	policy->powers |= origin == ORIGIN_MANIFEST ? set : set & ~ABILITY_BIT(LOCAL_IPC);
}

static void admit_by_trait(struct policy *policy, unsigned traits, enum origin origin)
{
	for (const struct syscall *call = syscalls; call < syscalls + syscall_count; call++)
		if (call->traits & traits)
			admit(policy, call, origin);
}

/* Gives the abilities that it shows. */
static uint64_t add_observed(struct policy *policy, const struct usage *usage)
{
	uint64_t shown = ABILITY_BIT(BASIC);
	for (size_t i = 0; usage && i < usage->count; i++) {
		const struct sighting *seen = &usage->items[i];
		const struct syscall *call = seen->row;
		policy->compat |= seen->call.abi != policy->abi;
		if (!call || sighting_denied(seen) || (call->traits & BY_CHANCE) ||
		    argument_guarded(call, seen->value))
			continue;

		admit(policy, call, ORIGIN_OBSERVED);
		admit_value(policy, call, seen->value);
		if (call->older)
			admit_named(policy, call->older, ORIGIN_BASELINE);

		enum ability ability = argument_ability(call, seen->value);
		policy->powers |= ABILITY_BIT(ability) & STARTING;
		if (!abilities[ability].singly)
			shown |= ABILITY_BIT(ability);
	}
	return abilities_implied(shown);
}

/* Code does not show the flags that it gives clone, so that may start either kind of task. */
static uint64_t abilities_reached(const struct sighting *reached)
{
	const struct syscall *call = reached->row;
	if (call->ability == THREADS)
		return STARTING;
	return ABILITY_BIT(reached->value ? argument_ability(call, reached->value) : call->ability);
}

static void add_reachable(struct policy *policy, const struct reach *reach, uint64_t within)
{
	for (size_t i = 0; reach && i < reach->calls.count; i++) {
		const struct sighting *each = &reach->calls.items[i];
		uint64_t needs = each->row ? abilities_reached(each) & within : 0;
		if (!needs || ability_guarded(each->row->ability))
			continue;
		admit(policy, each->row, ORIGIN_REACHABLE);
		if (each->value)
			admit_value(policy, each->row, each->value);
		policy->powers |= each->row->ability == THREADS ? needs : 0;
	}
}

/* A module that was never loaded is like a program that never ran: it earns no rare ability. */
static uint64_t abilities_loaded(const struct reach *reach)
{
	uint64_t set = 0;
	for (size_t i = 0; reach && i < reach->calls.count; i++)
		if (reach->calls.items[i].row && !reach->calls.items[i].on_demand)
			set |= abilities_reached(&reach->calls.items[i]);
	return set & abilities_unguarded(false);
}

static void add_unseen(struct policy *policy, const struct policy_input *input, uint64_t shown)
{
	const struct reach *reach = input->reach;
	uint64_t within = input->breadth == BREADTH_SHOWN ? shown : abilities_unguarded(false);
	uint64_t whole = (abilities_unguarded(true) | shown) & within;
	if (input->breadth == BREADTH_OPEN)
		within = whole |= abilities_loaded(reach);
	else if (reach && !reach->unbounded.count)
		whole = 0;
	add_reachable(policy, reach, within);
	admit_whole(policy, whole & ~ABILITY_BIT(UNUSUAL), ORIGIN_ABILITY);
	policy->compat |= reach && reach->compat;
}

static void add_allow_entry(struct policy *policy, const struct access_entry *entry)
{
	uint64_t whole = abilities_implied(entry->abilities);
	admit_whole(policy, whole, ORIGIN_MANIFEST);
	for (const struct argument *each = arguments; each->call; each++)
		if (whole & each->comes_with)
			admit_named(policy, each->call, ORIGIN_MANIFEST);

	STRV_EACH(name, &entry->syscalls) {
		const struct syscall *call = syscall_find(name);
		admit(policy, call, ORIGIN_MANIFEST);
		for (size_t i = 0; i < entry->value_count; i++)
			admit_value(policy, call, entry->values[i]);
		policy->any_value[syscall_row(call)] |= !entry->value_count;
		policy->powers |= argument_of(call)->naming_grants;
	}
}

static void add_allow_list(struct policy *policy, const struct policy_input *input)
{
	for (size_t i = 0; i < input->allow.count; i++)
		if (access_entry_applies(&input->allow.items[i], input->tool))
			add_allow_entry(policy, &input->allow.items[i]);
}

/* Takes out what the deny entries name, and moves the rest into the union. */
static void join(struct policy *policy, const struct policy *own, const struct policy_input *input)
{
	policy->abi = own->abi;
	policy->compat |= own->compat;
	for (size_t row = 0; row < syscall_count; row++) {
		const struct syscall *call = &syscalls[row];
		bool needed = call->traits & (START_ANY | BY_CHANCE);
		if (own->origins[row] == ORIGIN_NONE ||
		    (!needed && policy_input_denies(input, call)))
			continue;
		if (own->origins[row] > policy->origins[row])
			policy->origins[row] = own->origins[row];
		policy->any_value[row] |= own->any_value[row];
	}
	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++)
		if (!access_list_find(&input->deny, input->tool, NULL, ability))
			policy->powers |= own->powers & ABILITY_BIT(ability);
	for (size_t i = 0; i < own->value_count; i++)
		admit_value(policy, own->values[i].call, own->values[i].value);
}

void policy_add(struct policy *policy, const struct policy_input *input)
{
	AUTO(policy_free) struct policy own = { input->abi };
	admit_by_trait(&own, START_ANY | input->start, ORIGIN_RUNTIME);
	admit_by_trait(&own, BASELINE, ORIGIN_BASELINE);
	uint64_t shown = add_observed(&own, input->usage);
	add_allow_list(&own, input);
	/* Whatever may open sockets must be able to wait for them. */
	if (own.powers & ABILITY_BIT(NETWORK))
		shown |= ABILITY_BIT(EVENT_LOOP);
	if (!input->exact)
		add_unseen(&own, input, shown);

	/* An init process forks, so it can only be put before a workload that may. */
	if (input->start & START_INIT)
		own.powers |= ABILITY_BIT(PROCESSES);
	if ((input->start & START_INIT) || (!input->exact && (own.powers & ABILITY_BIT(PROCESSES))))
		admit_by_trait(&own, START_INIT | START_SOME_INITS, ORIGIN_INIT);
	join(policy, &own, input);
}

void policy_add_recording(struct policy *policy, const struct policy_input *input)
{
	AUTO(policy_free) struct policy own = { .abi = input->abi, .compat = true };
	admit_whole(&own, abilities_unguarded(false), ORIGIN_OBSERVED);
	memset(own.any_value, true, sizeof(own.any_value));
	add_allow_list(&own, input);
	join(policy, &own, input);
}

uint64_t policy_closed(const struct policy *policy, const struct reach *reach)
{
	uint64_t closed = 0;
	for (size_t i = 0; reach && i < reach->calls.count; i++) {
		const struct sighting *each = &reach->calls.items[i];
		if (!each->row || (each->row->traits & LOOK_UP))
			continue;
		uint64_t needs = abilities_reached(each);
		if (policy->origins[syscall_row(each->row)] == ORIGIN_NONE)
			closed |= needs;
		else if (argument_of(each->row)->rules != RULES_NONE)
			closed |=
				needs & (STARTING | ~abilities_unguarded(false)) & ~policy->powers;
	}
	return closed;
}
