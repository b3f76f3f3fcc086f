#include "profile/policy_input.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

void access_list_free(struct access_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		strv_free(&list->items[i].syscalls);
		strv_free(&list->items[i].tools);
		free(list->items[i].reason);
	}
	free(list->items);
	*list = (struct access_list){ 0 };
}

bool access_entry_applies(const struct access_entry *entry, const char *tool)
{
	return !entry->tools.count || (tool && strv_contains(&entry->tools, tool));
}

bool access_list_singles_out(const struct access_list *list, const char *tool)
{
	for (size_t i = 0; i < list->count; i++)
		if (strv_contains(&list->items[i].tools, tool))
			return true;
	return false;
}

const struct access_entry *access_list_find(const struct access_list *list, const char *tool,
					    const struct syscall *call, enum ability ability)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct access_entry *entry = &list->items[i];
		if (access_entry_applies(entry, tool) &&
		    ((entry->abilities & ABILITY_BIT(ability)) ||
		     (call && strv_contains(&entry->syscalls, call->name))))
			return entry;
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

bool policy_input_accepts(const struct policy_input *input, const struct hazard *hazard)
{
	/* Naming a call grants what its row says, and never a further hazard in its arguments. */
	uint64_t of_call = abilities_implied(ABILITY_BIT(hazard->call->ability));
	const struct syscall *inner = syscall_find(argument_of(hazard->call)->stands_for);
	for (size_t i = 0; i < input->allow.count; i++) {
		const struct access_entry *entry = &input->allow.items[i];
		uint64_t granted = abilities_implied(entry->abilities);
		if (strv_contains(&entry->syscalls, hazard->call->name))
			granted |= of_call;
		/* libseccomp turns any rule for a call into one for the call that stands for it
		 * too. */
		if (inner && ((granted & argument_of(inner)->comes_with) ||
			      strv_contains(&entry->syscalls, inner->name)))
			granted |= of_call;
		if (access_entry_applies(entry, input->tool) &&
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

enum denial_kind denial_classify(const struct policy_input *input, const struct sighting *denial)
{
	const struct syscall *row = denial->row;
	if (!row)
		return verdict_errno(denial->verdict) < 0 ? DENIAL_MISSING : DENIAL_UNKNOWN;
	if (access_list_find(&input->deny, input->tool, row,
			     argument_ability(row, denial->value)) ||
	    access_list_find(&input->deny, input->tool, NULL, row->ability))
		return DENIAL_EXPECTED;
	if (is_look_up(denial))
		return DENIAL_LOOK_UP;
	return argument_guarded(row, denial->value) ? DENIAL_GUARDED : DENIAL_MISSING;
}

const char *denial_kind_text(enum denial_kind kind)
{
	static const char *const texts[] = {
		[DENIAL_EXPECTED] = "denied on purpose", [DENIAL_LOOK_UP] = "harmless look-up",
		[DENIAL_UNKNOWN] = "unknown call",	 [DENIAL_MISSING] = "missing ability",
		[DENIAL_GUARDED] = "guarded call",
	};
	return texts[kind];
}

struct json_object *access_entry_suggest(const struct sighting *sighting, const char *tool,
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
