/* The names in one recording. */
#pragma once

#include "base/feedback.h"
#include "profile/policy_input.h"

struct call_summary {
	struct strv calls; /* all that were seen */
	struct strv tolerated; /* those that were denied with no harm done */
	struct strv closed; /* the abilities that the code reaches and the profile refuses */
	struct strv unbounded; /* why whole abilities stand in for the reach */
	bool open; /* it may start any program, so they would anyway */
};

/* Sums up input->usage and input->reach. A number that snug does not know gets a warning instead.
 */
struct call_summary call_summary_of(const struct policy_input *input, struct feedback feedback);

void call_summary_free(struct call_summary *summary);
