/* What can go wrong with a case, when recording or replaying it. */
#pragma once

#include "profile/denial.h"
#include "project/cases.h"

struct problem {
	struct case_ref at;
	char *failure; /* how it missed its expectations, or NULL */
	struct denials denials; /* those that nobody asked for */
};

/* In the manifest's order. */
struct problems {
	struct problem *items;
	size_t count;
};

/* Takes `failure` and the contents of `denials`. With neither, nothing is added. */
void problems_add(struct problems *problems, struct case_ref at, char *failure,
		  struct denials *denials);

void problems_free(struct problems *problems);
AUTO_VALUE(struct problems, problems_free)

/* One line, such as "case 2: was denied socket(AF_INET) in /usr/bin/curl; tool error: ...". */
RETURNS_NONNULL char *problem_text(const struct problem *problem);
