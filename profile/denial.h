/* What a refused call means, and what would admit it. */
#pragma once

#include "profile/policy_input.h"

/* Those from DENIAL_MISSING on need a person's decision. */
enum denial_kind {
	DENIAL_EXPECTED, /* a deny entry asked for it */
	DENIAL_LOOK_UP, /* the caller only tried it, and carries on without */
	DENIAL_UNKNOWN, /* not a syscall that snug knows */
	DENIAL_MISSING, /* harmless, but not granted */
	DENIAL_GUARDED,
};

enum denial_kind denial_classify(const struct policy_input *input, const struct sighting *denial);

/* Such as "harmless look-up". */
RETURNS_NONNULL const char *denial_kind_text(enum denial_kind kind);

struct denial {
	struct sighting seen;
	enum denial_kind kind;
	const char *tool; /* as in the input that judged it */
	/* The rest is set only for a call that snug knows. */
	enum ability ability;
	const char *danger; /* why it is guarded, for DENIAL_GUARDED */
	bool has_remedy; /* an allow entry could admit it */
	bool by_name; /* that entry should name the call, and not its ability */
	bool by_value; /* and just this value of it */
};

struct denials {
	struct denial *items;
	size_t count;
};

/* Judges a refused call and appends a copy. */
void denials_add(struct denials *denials, const struct policy_input *input,
		 const struct sighting *seen);

/* Appends the refused calls in `usage` that need a person's decision. */
void denials_add_unintended(struct denials *denials, const struct policy_input *input,
			    const struct usage *usage);

/* The ability or syscall that its remedy names. It must have one. */
RETURNS_NONNULL const char *denial_remedy_name(const struct denial *denial);

/* The same as --allow takes it, with any value. The caller frees it. */
RETURNS_NONNULL char *denial_remedy_text(const struct denial *denial);

void denials_free(struct denials *denials);
AUTO_VALUE(struct denials, denials_free)
