#include "profile/denial.h"

#include "base/alloc.h"

static bool is_look_up(const struct sighting *denial)
{
	const struct syscall *row = denial->row;
	int refusal = verdict_errno(denial->verdict);
	if (refusal < 0)
		return false;
	if (denial->look_up || ((row->traits & LOOK_UP) && !row->older))
		return true;
	/* A fallback is taken only on the errno that its caller expects. */
	return (row->traits & LOOK_UP) && refusal == ENOSYS;
}

/* Some values need their ability only while another argument is 0. */
static enum ability ability_of(const struct sighting *seen)
{
	const struct value_class *kind = argument_class(seen->row, seen->value);
	return kind && kind->zero_index && (uint32_t)seen->call.args[kind->zero_index]
		       ? argument_of(seen->row)->otherwise
		       : argument_ability(seen->row, seen->value);
}

enum denial_kind denial_classify(const struct policy_input *input, const struct sighting *denial)
{
	const struct syscall *row = denial->row;
	if (!row)
		return verdict_errno(denial->verdict) < 0 ? DENIAL_MISSING : DENIAL_UNKNOWN;
	if (access_list_find(&input->deny, input->tool, row, ability_of(denial)) ||
	    policy_input_denies(input, row))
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

/* A family is the better grant, unless it would bring unrelated or guarded power. */
static bool is_granted_by_name(const struct syscall *row, enum ability ability)
{
	return ability == BASIC || abilities[ability].singly ||
	       (ability == LOCAL_IPC && row->ability == LOCAL_IPC) ||
	       (ability == row->ability && ability_guarded(ability) && ability != NETWORK);
}

void denials_add(struct denials *denials, const struct policy_input *input,
		 const struct sighting *seen)
{
	struct denial *denial = APPEND(denials->items, denials->count);
	*denial = (struct denial){ sighting_copy(seen), denial_classify(input, seen), input->tool };
	const struct syscall *row = seen->row;
	if (!row)
		return;
	denial->ability = ability_of(seen);
	if (denial->kind == DENIAL_GUARDED)
		denial->danger =
			abilities[ability_guarded(denial->ability) ? denial->ability : row->ability]
				.risk;
	denial->has_remedy = denial->kind != DENIAL_EXPECTED;
	denial->by_name = is_granted_by_name(row, denial->ability);
	denial->by_value = denial->by_name && argument_of(row)->singly;
}

void denials_add_unintended(struct denials *denials, const struct policy_input *input,
			    const struct usage *usage)
{
	for (size_t i = 0; i < usage->count; i++)
		if (sighting_denied(&usage->items[i]) &&
		    denial_classify(input, &usage->items[i]) >= DENIAL_MISSING)
			denials_add(denials, input, &usage->items[i]);
}

const char *denial_remedy_name(const struct denial *denial)
{
	return denial->by_name ? denial->seen.row->name : abilities[denial->ability].name;
}

void denials_free(struct denials *denials)
{
	for (size_t i = 0; i < denials->count; i++)
		sighting_free(&denials->items[i].seen);
	free(denials->items);
	*denials = (struct denials){};
}

char *denial_remedy_text(const struct denial *denial)
{
	AUTO(free) char *value = argument_text(denial->seen.row, denial->seen.value);
	return xasprintf("%s%s%s", denial_remedy_name(denial), denial->by_value ? "=" : "",
			 denial->by_value ? value : "");
}
