#include "profile/policy_input.h"

#include "base/alloc.h"

#include <string.h>

int access_entry_add_value(struct access_entry *entry, const char *text, struct error *err)
{
	const struct syscall *call = entry->syscalls.count == 1 && !entry->abilities
					     ? syscall_find(entry->syscalls.items[0])
					     : NULL;
	if (!argument_of(call)->singly)
		return error_set(err, -EINVAL,
				 "a value goes with just one syscall, ioctl or prctl");
	uint32_t value;
	TRY(argument_find(call, text, &value, err));
	if (argument_guarded(call, value))
		return error_set(err, -EINVAL, "%s is guarded, and comes only with the ability %s",
				 text, abilities[argument_ability(call, value)].name);
	*APPEND(entry->values, entry->value_count) = value;
	return 0;
}

int access_list_add_name(struct access_list *list, const char *name, struct error *err)
{
	enum ability ability;
	const char *equals = strchr(name, '=');
	AUTO(free) char *call = xstrndup(name, strcspn(name, "="));
	if (ability_find(name, &ability, err) == 0)
		APPEND(list->items, list->count)->abilities = ABILITY_BIT(ability);
	else if (syscall_find(call))
		strv_add(&APPEND(list->items, list->count)->syscalls, call);
	else
		return -EINVAL;
	return equals ? access_entry_add_value(&list->items[list->count - 1], equals + 1, err) : 0;
}

void access_list_free(struct access_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		strv_free(&list->items[i].syscalls);
		strv_free(&list->items[i].tools);
		free(list->items[i].reason);
		free(list->items[i].values);
	}
	free(list->items);
	*list = (struct access_list){};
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
	for (size_t i = 0; i < input->allow.count; i++) {
		const struct access_entry *entry = &input->allow.items[i];
		uint64_t granted = abilities_implied(entry->abilities);
		if (strv_contains(&entry->syscalls, hazard->call->name))
			granted |= of_call;
		if (access_entry_applies(entry, input->tool) &&
		    (granted & ABILITY_BIT(hazard->ability)))
			return true;
	}
	return false;
}

bool policy_input_denies(const struct policy_input *input, const struct syscall *call)
{
	for (size_t row = 0; input->deny.count && row < syscall_count; row++) {
		const struct syscall *same = &syscalls[row];
		if (access_list_find(&input->deny, input->tool, same, same->ability) &&
		    (same == call || syscall_is_twin(call, same)))
			return true;
	}
	return false;
}

static bool call_changes_files(const struct syscall *call, uint32_t value)
{
	return argument_ability(call, value) == CHANGE_FILES || (call->traits & ALSO_WRITES);
}

static bool entry_changes_files(const struct access_entry *entry)
{
	STRV_EACH(name, &entry->syscalls)
		if (call_changes_files(syscall_find(name), 0))
			return true;
	return abilities_implied(entry->abilities) & ABILITY_BIT(CHANGE_FILES);
}

enum writable policy_input_writable(const struct policy_input *input)
{
	if (access_list_find(&input->deny, input->tool, NULL, CHANGE_FILES))
		return WRITABLE_NOTHING;
	bool changes = !input->usage || (!input->exact && input->breadth != BREADTH_SHOWN);
	for (size_t i = 0; input->usage && i < input->usage->count; i++) {
		const struct sighting *seen = &input->usage->items[i];
		changes |= seen->row && !sighting_denied(seen) &&
			   call_changes_files(seen->row, seen->value);
	}
	for (size_t i = 0; i < input->allow.count; i++)
		changes |= access_entry_applies(&input->allow.items[i], input->tool) &&
			   entry_changes_files(&input->allow.items[i]);
	return changes ? WRITABLE_WORK : WRITABLE_SCRATCH;
}
