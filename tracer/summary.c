#include "tracer/summary.h"

#include "base/alloc.h"
#include "profile/denial.h"
#include "profile/policy.h"

struct call_summary call_summary_of(const struct policy_input *input, struct feedback feedback)
{
	struct call_summary summary = {};
	for (size_t i = 0; i < input->usage->count; i++) {
		const struct sighting *seen = &input->usage->items[i];
		AUTO(free) char *name = sighting_name(seen);
		if (!seen->row) {
			feedback.note("warning: %s made %s, which is unknown; it gets ENOSYS "
				      "and is in no profile",
				      seen->program, name);
			continue;
		}
		strv_add_unique(&summary.calls, name);
		if (sighting_denied(seen) && denial_classify(input, seen) < DENIAL_MISSING)
			strv_add_unique(&summary.tolerated, name);
	}
	AUTO(policy_free) struct policy policy = {};
	policy_add(&policy, input);
	uint64_t closed = policy_closed(&policy, input->reach);
	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++)
		if (closed & ABILITY_BIT(ability))
			strv_add(&summary.closed, abilities[ability].name);
	if (input->reach)
		strv_append(&summary.unbounded, &input->reach->unbounded);
	summary.open = !input->exact && input->breadth == BREADTH_OPEN;
	return summary;
}

void call_summary_free(struct call_summary *summary)
{
	strv_free(&summary->calls);
	strv_free(&summary->tolerated);
	strv_free(&summary->closed);
	strv_free(&summary->unbounded);
}
