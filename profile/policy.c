#include "profile/policy.h"

#include "base/alloc.h"
#include "base/text.h"

/* The families that a recording earns. */
struct families {
	uint64_t granted;
	uint64_t widened; /* those that come with their extra and optional members */
};

const char *origin_name(enum origin origin)
{
	static const char *const names[] = {
		"none", "ability", "baseline", "runtime", "observed", "manifest",
	};
	return names[origin];
}

void policy_free(struct policy *policy)
{
	free(policy->values);
	*policy = (struct policy){ 0 };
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

static void admit_families(struct policy *policy, struct families families, enum origin origin)
{
	for (const struct syscall *call = syscalls; call < syscalls + syscall_count; call++) {
		uint64_t bit = ABILITY_BIT(call->ability);
		bool wide = (families.widened & bit) || abilities[call->ability].whole;
		if ((families.granted & bit) && (wide || !(call->traits & (EXTRA | OPTIONAL))))
			admit(policy, call, origin);
	}
	/* Sockets open by an allow entry and never by family, so they are not decided here. */
	policy->powers |= families.granted & ~ABILITY_BIT(LOCAL_IPC);
}

static void add_start(struct policy *policy, const struct policy_input *input)
{
	policy->abi = input->abi;
	for (const struct syscall *call = syscalls; call < syscalls + syscall_count; call++) {
		if (call->traits & (START_ANY | input->start))
			admit(policy, call, ORIGIN_RUNTIME);
		else if (call->traits & BASELINE)
			admit(policy, call, ORIGIN_BASELINE);
	}
	if (input->start & START_INIT)
		policy->powers |= ABILITY_BIT(PROCESSES);
}

static bool opens_socket(const struct sighting *seen)
{
	return seen->row && seen->row->ability == NETWORK && !sighting_denied(seen);
}

/*
 * The lean families fit programs that reach the kernel through a current, shared glibc, and snug's
 * own entrypoint. Go, musl, BusyBox and older systems spell the same work with many more calls.
 */
static bool is_foreign(const struct sighting *seen)
{
	static const char *const usual[] = { "libc.so.6+", "ld-linux-", "[vdso]+", "entrypoint+" };
	for (size_t i = 0; seen->stack.count && i < COUNT(usual); i++)
		if (text_after(seen->stack.items[0], usual[i]))
			return false;
	return seen->stack.count > 0;
}

static struct families add_observed(struct policy *policy, const struct usage *usage)
{
	struct families families = { ABILITY_BIT(BASIC) };
	bool foreign = false;
	for (size_t i = 0; i < usage->count; i++) {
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
		if (ability == THREADS || ability == PROCESSES)
			policy->powers |= ABILITY_BIT(ability);
		if (!abilities[ability].singly)
			families.granted |= ABILITY_BIT(ability);
		foreign |= is_foreign(seen);
		/* A lone older spelling, as in Python's allocator, says nothing of its family. */
		if ((call->traits & EXTRA) && !call->newer)
			families.widened |= ABILITY_BIT(call->ability);
	}

	/* Threads are the mark of a larger runtime, such as Node.js or Java. */
	if (foreign || policy->compat || (families.granted & ABILITY_BIT(THREADS))) {
		families.granted |= ABILITY_BIT(EVENT_LOOP);
		families.widened = UINT64_MAX;
	}
	families.granted = abilities_implied(families.granted);
	return families;
}

static void add_allow_entry(struct policy *policy, const struct access_entry *entry,
			    bool uses_sockets)
{
	struct families families = { abilities_implied(entry->abilities), UINT64_MAX };
	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++)
		if (abilities[ability].lean && entry->abilities == ABILITY_BIT(ability) &&
		    !uses_sockets)
			families.widened &= ~ABILITY_BIT(ability);
	admit_families(policy, families, ORIGIN_MANIFEST);

	uint64_t whole = families.granted & families.widened;
	policy->powers |= whole;
	for (const struct argument *each = arguments; each->call; each++)
		if (whole & each->comes_with)
			admit_named(policy, each->call, ORIGIN_MANIFEST);

	STRV_EACH(name, &entry->syscalls) {
		const struct syscall *call = syscall_find(name);
		admit(policy, call, ORIGIN_MANIFEST);
		policy->any_value[syscall_row(call)] = true;
		policy->powers |= argument_of(call)->naming_grants;
	}
}

static void add_allow_list(struct policy *policy, const struct policy_input *input,
			   bool uses_sockets)
{
	for (size_t i = 0; i < input->allow.count; i++)
		if (access_entry_applies(&input->allow.items[i], input->tool))
			add_allow_entry(policy, &input->allow.items[i], uses_sockets);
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
	static const struct usage nothing;
	const struct usage *usage = input->usage ? input->usage : &nothing;
	AUTO(policy_free) struct policy own = { 0 };
	add_start(&own, input);
	struct families families = add_observed(&own, usage);
	if (!input->exact)
		admit_families(&own, families, ORIGIN_ABILITY);

	bool uses_sockets = false;
	for (size_t i = 0; i < usage->count; i++)
		uses_sockets |= opens_socket(&usage->items[i]);
	add_allow_list(&own, input, uses_sockets);
	join(policy, &own, input);
}

void policy_add_recording(struct policy *policy, const struct policy_input *input,
			  bool with_optional)
{
	AUTO(policy_free) struct policy own = { .abi = input->abi, .compat = true };
	for (size_t row = 0; row < syscall_count; row++) {
		const struct syscall *call = &syscalls[row];
		if (!ability_guarded(call->ability) &&
		    (with_optional || !(call->traits & OPTIONAL)))
			own.origins[row] = ORIGIN_OBSERVED;
		own.any_value[row] = true;
	}
	own.powers = ABILITY_BIT(PROCESSES) | ABILITY_BIT(THREADS);
	add_allow_list(&own, input, true);
	join(policy, &own, input);
}
