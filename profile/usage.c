#include "profile/usage.h"

#include "base/alloc.h"
#include "base/text.h"

void sighting_identify(struct sighting *sighting)
{
	const struct call *call = &sighting->call;
	const struct syscall *row = syscall_find(abi_call_name(call->abi, call->number));
	sighting->row = row;
	sighting->value = (uint32_t)call->args[argument_of(row)->index] & argument_of(row)->mask;
}

struct sighting sighting_copy(const struct sighting *sighting)
{
	struct sighting copy = *sighting;
	copy.program = xstrdup(sighting->program ? sighting->program : "");
	copy.stack = (struct strv){};
	strv_append(&copy.stack, &sighting->stack);
	return copy;
}

void sighting_free(struct sighting *sighting)
{
	free(sighting->program);
	strv_free(&sighting->stack);
}

char *sighting_name(const struct sighting *sighting)
{
	const char *name = abi_call_name(sighting->call.abi, sighting->call.number);
	return name ? xstrdup(name) : xasprintf("syscall %d", (int)sighting->call.number);
}

char *sighting_text(const struct sighting *sighting)
{
	const struct syscall *row = sighting->row;
	if (!argument_of(row)->mask)
		return sighting_name(sighting);
	AUTO(free) char *argument = argument_text(row, sighting->value);
	return xasprintf("%s(%s)", row->name, argument);
}

static int compare(const struct sighting *a, const struct sighting *b)
{
	const uint64_t keys[][2] = {
		{ a->row ? syscall_row(a->row) : SIZE_MAX,
		  b->row ? syscall_row(b->row) : SIZE_MAX },
		{ a->call.abi, b->call.abi },
		{ a->call.number, b->call.number },
		{ a->value, b->value },
		{ sighting_denied(a), sighting_denied(b) },
		{ a->look_up, b->look_up },
	};
	for (size_t i = 0; i < COUNT(keys); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1] ? -1 : 1;
	return 0;
}

/* Where `like` is, or belongs. */
static size_t position(const struct usage *usage, const struct sighting *like)
{
	size_t low = 0, high = usage->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (compare(&usage->items[middle], like) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct sighting *usage_find(const struct usage *usage, const struct sighting *like)
{
	size_t at = position(usage, like);
	return at < usage->count && compare(&usage->items[at], like) == 0 ? &usage->items[at]
									  : NULL;
}

const struct sighting *usage_find_call(const struct usage *usage, const struct syscall *row)
{
	for (size_t i = 0; usage && i < usage->count; i++)
		if (usage->items[i].row == row)
			return &usage->items[i];
	return NULL;
}

void usage_add(struct usage *usage, const struct sighting *sighting)
{
	size_t at = position(usage, sighting);
	if (usage_find(usage, sighting)) {
		struct sighting *known = &usage->items[at];
		known->count += sighting->count;
		if (known->on_demand && !sighting->on_demand) {
			sighting_free(known);
			*known = sighting_copy(sighting);
		}
		return;
	}
	(void)APPEND(usage->items, usage->count);
	struct sighting *slot = &usage->items[at];
	memmove(slot + 1, slot, (usage->count - 1 - at) * sizeof(*slot));
	*slot = sighting_copy(sighting);
}

void usage_merge(struct usage *usage, const struct usage *more)
{
	for (size_t i = 0; i < more->count; i++)
		usage_add(usage, &more->items[i]);
}

void usage_free(struct usage *usage)
{
	for (size_t i = 0; i < usage->count; i++)
		sighting_free(&usage->items[i]);
	free(usage->items);
	*usage = (struct usage){};
}
