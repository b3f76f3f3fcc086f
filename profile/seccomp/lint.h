/* Finds what is wrong with anyone's profile. */
#pragma once

#include "profile/seccomp/filter.h"

enum severity {
	SEVERITY_ERROR,
	SEVERITY_WARNING,
	SEVERITY_NOTE,
	SEVERITY_COUNT
};

struct finding {
	const char *rule; /* a stable id */
	enum severity severity;
	char *place; /* a path into the JSON */
	char *message, *fix;
};

/* The gravest first. */
struct findings {
	struct finding *items;
	size_t count;
	size_t counts[SEVERITY_COUNT];
};

void profile_lint(const struct profile *profile, const struct engine_model *model,
		  struct findings *out);

/* Whether there is no error, and with `strict` no warning either. */
bool findings_pass(const struct findings *findings, bool strict);

RETURNS_NONNULL const char *severity_name(enum severity severity);

void findings_free(struct findings *findings);
AUTO_VALUE(struct findings, findings_free)

/* Appends the native calls that have one of `traits` and that the filter always refuses. */
void filter_missing(const struct filter *filter, unsigned traits, struct strv *names);
