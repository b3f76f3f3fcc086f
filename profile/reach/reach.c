#include "profile/reach/reach.h"

#include "base/alloc.h"

#define CAUSES_MAX 16

void reach_add_cause(struct reach *reach, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *cause = xvasprintf(format, args);
	va_end(args);
	struct strv *causes = &reach->unbounded;
	strv_add_unique(causes, cause);
	strv_sort(causes);
	if (causes->count > CAUSES_MAX) {
		causes->count--;
		free(MOVE(causes->items[causes->count]));
	}
}

void reach_merge(struct reach *reach, const struct reach *more)
{
	usage_merge(&reach->calls, &more->calls);
	STRV_EACH(cause, &more->unbounded)
		reach_add_cause(reach, "%s", cause);
	reach->compat |= more->compat;
}

void reach_check(struct reach *reach, const struct usage *seen)
{
	for (const struct sighting *each = seen->items; each && each < seen->items + seen->count;
	     each++) {
		/* The kernel, the vDSO or the tracer makes these on a program's behalf. */
		if (!each->row || ability_guarded(each->row->ability) ||
		    (each->row->traits & BY_CHANCE) || each->row == syscall_find("execve"))
			continue;
		if (each->call.abi != ABI_NATIVE)
			reach_add_cause(reach, "%s: makes 32-bit calls", each->program);
		else if (!usage_find_call(&reach->calls, each->row))
			reach_add_cause(reach, "%s: made %s, which its code does not show",
					each->program, each->row->name);
	}
}

void reach_free(struct reach *reach)
{
	usage_free(&reach->calls);
	strv_free(&reach->unbounded);
	*reach = (struct reach){};
}
