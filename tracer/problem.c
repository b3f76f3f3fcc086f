#include "tracer/problem.h"

#include "base/alloc.h"

static int in_manifest_order(const void *a, const void *b)
{
	const struct case_ref *left = &((const struct problem *)a)->at;
	const struct case_ref *right = &((const struct problem *)b)->at;
	if (left->tool != right->tool)
		return left->tool < right->tool ? -1 : 1;
	return (left->number > right->number) - (left->number < right->number);
}

void problems_add(struct problems *problems, struct case_ref at, char *failure,
		  struct denials *denials)
{
	if (!failure && !denials->count)
		return;
	struct problem *problem = APPEND(problems->items, problems->count);
	problem->at = at;
	problem->failure = failure;
	problem->denials = *denials;
	*denials = (struct denials){};
	array_sort(problems->items, problems->count, sizeof(*problems->items), in_manifest_order);
}

void problems_free(struct problems *problems)
{
	for (size_t i = 0; i < problems->count; i++) {
		free(problems->items[i].failure);
		denials_free(&problems->items[i].denials);
	}
	free(problems->items);
	*problems = (struct problems){};
}

char *problem_text(const struct problem *problem)
{
	struct buf text = {};
	buf_printf(&text, "case %zu: ", problem->at.number);
	for (size_t i = 0; i < problem->denials.count; i++) {
		const struct sighting *denial = &problem->denials.items[i].seen;
		AUTO(free) char *call = sighting_text(denial);
		buf_printf(&text, "%s%s in %s", i ? ", " : "was denied ", call, denial->program);
	}
	if (problem->failure)
		buf_printf(&text, "%s%s", problem->denials.count ? "; " : "", problem->failure);
	return buf_take(&text);
}
