/* What the generator works from: what was seen, and what people allowed or denied. */
#pragma once

#include "profile/usage.h"

/* One `allow` or `deny` entry. */
struct permit {
	uint64_t abilities; /* ABILITY_BITs */
	struct strv syscalls;
	struct strv tools; /* empty for all */
	char *reason;
};

struct permits {
	struct permit *items;
	size_t count;
};

void permits_free(struct permits *permits);
AUTO_VALUE(struct permits, permits_free)

struct grants {
	enum abi abi;
	bool exact;
	unsigned start; /* START_* traits beyond START_ANY that this way of starting needs */
	const char *tool; /* selects the permits; NULL takes only those for all tools */
	const struct usage *usage; /* may be NULL */
	struct permits allow, deny; /* borrowed */
};

bool permit_applies(const struct permit *permit, const char *tool);

/* Whether any entry is limited to tools among which this one is. */
bool permits_single_out(const struct permits *permits, const char *tool);

/* The entry that names this call or, with `ability`, its family; NULL if there is none. */
const struct permit *permit_find(const struct permits *permits, const char *tool,
				 const struct syscall *call, enum ability ability);

/* `set` and all that its abilities imply. */
uint64_t abilities_implied(uint64_t set);

/* Whether the allow entries, taken together, grant a hazard. */
bool grants_accept(const struct grants *grants, const struct hazard *hazard);

/* What a denial means. Those from STANDING_MISSING on need a person's decision. */
enum standing {
	STANDING_EXPECTED, /* a deny entry asked for it */
	STANDING_LOOK_UP, /* the caller only tried it, and carries on without */
	STANDING_UNKNOWN, /* not a syscall that snug knows */
	STANDING_MISSING, /* harmless, but not granted */
	STANDING_GUARDED,
};

enum standing grants_judge(const struct grants *grants, const struct sighting *denial);

/* Such as "harmless look-up". */
RETURNS_NONNULL const char *standing_text(enum standing standing);

/* The manifest entry that would cover a sighting of a known call. `tool` may be NULL. */
struct json_object *permit_suggest(const struct sighting *sighting, const char *tool,
				   const char *reason);
