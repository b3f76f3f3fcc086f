#include "profile/policy_input.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

void permits_free(struct permits *permits)
{
	for (size_t i = 0; i < permits->count; i++) {
		strv_free(&permits->items[i].syscalls);
		strv_free(&permits->items[i].tools);
		free(permits->items[i].reason);
	}
	free(permits->items);
	*permits = (struct permits){ 0 };
}

bool permit_applies(const struct permit *permit, const char *tool)
{
	return !permit->tools.count || (tool && strv_contains(&permit->tools, tool));
}

bool permits_single_out(const struct permits *permits, const char *tool)
{
	for (size_t i = 0; i < permits->count; i++)
		if (strv_contains(&permits->items[i].tools, tool))
			return true;
	return false;
}

const struct permit *permit_find(const struct permits *permits, const char *tool,
				 const struct syscall *call, enum ability ability)
{
	for (size_t i = 0; i < permits->count; i++) {
		const struct permit *permit = &permits->items[i];
		if (permit_applies(permit, tool) &&
		    ((permit->abilities & ABILITY_BIT(ability)) ||
		     (call && strv_contains(&permit->syscalls, call->name))))
			return permit;
	}
	return NULL;
}

uint64_t abilities_implied(uint64_t set)
{
	for (uint64_t before = 0; before != set;) {
		before = set;
		for (enum ability ability = 0; ability < ABILITY_COUNT; ability++)
			if (set & ABILITY_BIT(ability))
				set |= abilities[ability].implies;
	}
	return set;
}

bool grants_accept(const struct grants *grants, const struct hazard *hazard)
{
	/* Naming a call grants what its row says, and never a further hazard in its arguments. */
	uint64_t of_call = abilities_implied(ABILITY_BIT(hazard->call->ability));
	for (size_t i = 0; i < grants->allow.count; i++) {
		const struct permit *permit = &grants->allow.items[i];
		uint64_t granted = abilities_implied(permit->abilities);
		if (strv_contains(&permit->syscalls, hazard->call->name))
			granted |= of_call;
		/* On i386 any grant of a socket also opens socketcall(SYS_SOCKET). */
		if (text_equal(hazard->call->name, "socketcall") &&
		    ((granted & ABILITY_BIT(LOCAL_IPC)) ||
		     strv_contains(&permit->syscalls, "socket")))
			granted |= of_call;
		if (permit_applies(permit, grants->tool) &&
		    (granted & ABILITY_BIT(hazard->ability)))
			return true;
	}
	return false;
}

static bool is_look_up(const struct sighting *denial)
{
	const struct syscall *row = denial->row;
	int refusal = verdict_errno(denial->verdict);
	if (refusal < 0)
		return false;
	if (denial->look_up || ((row->traits & LOOK_UP) && !row->older))
		return true;
	/* A fallback is taken only on the errno that its caller expects. */
	return (row->traits & (LOOK_UP | OPTIONAL)) &&
	       (refusal == ENOSYS || refusal == syscall_denial(row));
}

enum standing grants_judge(const struct grants *grants, const struct sighting *denial)
{
	const struct syscall *row = denial->row;
	if (!row)
		return verdict_errno(denial->verdict) < 0 ? STANDING_MISSING : STANDING_UNKNOWN;
	if (permit_find(&grants->deny, grants->tool, row, argument_ability(row, denial->value)) ||
	    permit_find(&grants->deny, grants->tool, NULL, row->ability))
		return STANDING_EXPECTED;
	if (is_look_up(denial))
		return STANDING_LOOK_UP;
	return argument_guarded(row, denial->value) ? STANDING_GUARDED : STANDING_MISSING;
}

const char *standing_text(enum standing standing)
{
	static const char *const texts[] = {
		[STANDING_EXPECTED] = "denied on purpose", [STANDING_LOOK_UP] = "harmless look-up",
		[STANDING_UNKNOWN] = "unknown call",	   [STANDING_MISSING] = "missing ability",
		[STANDING_GUARDED] = "guarded call",
	};
	return texts[standing];
}

struct json_object *permit_suggest(const struct sighting *sighting, const char *tool,
				   const char *reason)
{
	const struct syscall *row = sighting->row;
	enum ability ability = argument_ability(row, sighting->value);
	/* A family is the better grant, unless it would bring unrelated power or miss this call. */
	bool by_name = ability == BASIC || abilities[ability].singly ||
		       (abilities[ability].lean && (row->traits & EXTRA)) ||
		       (ability == row->ability && ability_guarded(ability) && ability != NETWORK);

	struct json_object *entry = json_object_new_object();
	if (by_name)
		json_push(json_set_array(entry, "syscalls"), json_text(row->name));
	else
		json_set_text(entry, "ability", abilities[ability].name);
	if (tool)
		json_push(json_set_array(entry, "tools"), json_text(tool));
	json_set_text(entry, "reason", reason);
	return entry;
}
