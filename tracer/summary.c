#include "tracer/summary.h"

#include "base/alloc.h"
#include "profile/denial.h"

struct call_summary call_summary_of(const struct policy_input *input, struct feedback feedback)
{
	struct call_summary summary = { 0 };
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
	return summary;
}

void call_summary_free(struct call_summary *summary)
{
	strv_free(&summary->calls);
	strv_free(&summary->tolerated);
}
