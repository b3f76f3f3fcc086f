/* What a filter can do with a call. A verdict is the kernel's own number: a kind plus data. */
#pragma once

#include "profile/seccomp/bpf.h"

/* How far a call gets. Verdicts compare as wider or narrower by this. */
enum passage {
	PASSAGE_REFUSED,
	PASSAGE_DEFERRED,
	PASSAGE_ALLOWED
};

struct action {
	const char *profile_name; /* SCMP_ACT_... */
	const char *word; /* in snug's own results */
	uint32_t kind;
	enum passage passage;
	bool takes_errno;
};

const struct action *action_find(const char *profile_name);
RETURNS_NONNULL const struct action *action_of(uint32_t verdict);

/* Such as "allow" or "errno EPERM (1)". The caller frees it. */
RETURNS_NONNULL char *verdict_text(uint32_t verdict);

/* Such as "EPERM", or "?" for a number without a name. */
RETURNS_NONNULL const char *errno_name(int number);
