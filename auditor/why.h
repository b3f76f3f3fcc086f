/* What a profile does with one call, which rule decides that, and where the rule came from. */
#pragma once

#include "project/chosen_profile.h"

#define RULINGS_MAX 8

/* One verdict that the call can get. */
struct ruling {
	struct call example;
	uint32_t verdict;
	char *cause; /* the rule, or whatever else decides */
};

/* A tool that was seen to make or try the call, or whose code reaches it. */
struct call_use {
	const char *tool;
	const struct sighting *seen;
};

struct explanation {
	struct chosen_profile chosen;
	struct sighting asked;
	bool any_arguments; /* none were given */
	struct ruling rulings[RULINGS_MAX]; /* more than one if the arguments matter */
	size_t ruling_count;
	struct strv rules; /* with more than one: every rule that names the call */

	enum ability ability; /* only for a call that snug knows */

	bool has_origin; /* the call is known and the profile a project's, so the rest is set */
	enum origin origin; /* the strongest among the tools */
	const char *reason; /* of the manifest's entry, or NULL */
	struct strv tools; /* those that have the call */
	struct call_use *uses, *reaches;
	size_t use_count, reach_count;
};

/*
 * `words` are a call's name or number, and then any of its arguments. `out` needs
 * explanation_free() even on failure.
 */
MUST_CHECK int why_explain(const struct profile_choice *choice, const struct strv *words,
			   struct explanation *out, struct error *err);

void explanation_free(struct explanation *explanation);
AUTO_VALUE(struct explanation, explanation_free)
