#include "profile/syscalls/argument.h"

#include "base/alloc.h"
#include "base/text.h"

#include <inttypes.h>

const struct argument *argument_of(const struct syscall *call)
{
	static const struct argument none, *by_row[SYSCALL_ROWS_MAX];
	static bool indexed;
	for (const struct argument *each = arguments; !indexed && each->call; each++)
		by_row[syscall_row(syscall_find(each->call))] = each;
	indexed = true;
	return call && by_row[syscall_row(call)] ? by_row[syscall_row(call)] : &none;
}

bool patterns_match(const struct pattern *patterns, uint32_t value)
{
	for (; patterns && patterns->mask; patterns++)
		if ((value & patterns->mask) == patterns->value)
			return true;
	return false;
}

const struct value_class *argument_class(const struct syscall *call, uint32_t value)
{
	for (const struct value_class *each = argument_of(call)->classes;
	     each && each->pattern.mask; each++) {
		uint32_t bits = value & each->pattern.mask;
		if (each->any_bit ? bits != 0 : bits == each->pattern.value)
			return each;
	}
	return NULL;
}

enum ability argument_ability(const struct syscall *call, uint32_t value)
{
	const struct value_class *found = argument_class(call, value);
	if (found)
		return found->ability;
	return argument_of(call)->classes ? argument_of(call)->otherwise : call->ability;
}

bool argument_guarded(const struct syscall *call, uint32_t value)
{
	return ability_guarded(call->ability) || ability_guarded(argument_ability(call, value));
}

char *argument_text(const struct syscall *call, uint32_t value)
{
	const struct argument *argument = argument_of(call);
	AUTO(strv_free) struct strv parts = {};
	for (const struct value_name *name = argument->names; name && name->text; name++) {
		if (argument->flags ? value & name->value : value == name->value) {
			strv_add(&parts, name->text);
			value &= ~name->value;
		}
	}
	if (value || !parts.count)
		strv_addf(&parts, value < 256 ? "%" PRIu32 : "%#" PRIx32, value);
	return strv_join(&parts, "|");
}

int argument_find(const struct syscall *call, const char *text, uint32_t *out, struct error *err)
{
	uint64_t number;
	if (text_to_u64(text, &number) && number <= UINT32_MAX) {
		*out = (uint32_t)number;
		return 0;
	}
	AUTO(strv_free) struct strv names = {};
	for (const struct value_name *name = argument_of(call)->names; name && name->text; name++) {
		*out = name->value;
		if (text_equal(text, name->text))
			return 0;
		strv_add(&names, name->text);
	}
	AUTO(free) char *hint = text_suggest(text, &names);
	return error_set(err, -EINVAL, "\"%s\" is neither a 32-bit number nor a name of %s%s", text,
			 call->name, hint);
}
