/* What a lint rule works with. A new rule is one function and one row of a table. */
#pragma once

#include "profile/seccomp/lint.h"

struct lint {
	const struct profile *profile;
	const struct engine_model *model;
	const struct filter *filter; /* NULL if the runtime refuses the profile */
	const char *rule;
	struct findings *findings;
};

struct lint_rule {
	const char *id;
	void (*check)(struct lint *lint);
};

/* Both end with a zero row. The second table needs lint->filter. */
extern const struct lint_rule lint_text_rules[], lint_behaviour_rules[];

void lint_report(struct lint *lint, enum severity severity, const char *place, const char *fix,
		 const char *format, ...) PRINTF_LIKE(5, 6);

/* "syscalls[N]" for a rule, or "defaultAction" for NULL. The caller frees it. */
RETURNS_NONNULL char *lint_place(const struct rule *rule);
