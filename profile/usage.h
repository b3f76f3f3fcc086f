/* The calls that a workload was seen to make. */
#pragma once

#include "base/strv.h"
#include "profile/seccomp/action.h"
#include "profile/syscalls/argument.h"
#include "profile/syscalls/call.h"

/* One call with one value of its deciding argument, and where that was first seen. */
struct sighting {
	struct call call; /* a lock keeps only the deciding argument */
	const struct syscall *row; /* NULL for a number that snug does not know */
	uint32_t value; /* of the deciding argument, masked; otherwise 0 */
	uint32_t verdict;
	bool look_up; /* libc asking whether nscd is there, or PAM whether auditing is */
	bool on_demand; /* in a reach: only a module that was never loaded leads to it */
	uint64_t count; /* exact for denials only */
	char *program;
	struct strv stack; /* "module+0xOFFSET (function)", innermost first */
};

/* Sorted by name, ABI and value, with each combination once. Zero is empty. */
struct usage {
	struct sighting *items;
	size_t count;
};

static inline bool sighting_denied(const struct sighting *sighting)
{
	return !verdict_allows(sighting->verdict);
}

/* Fills in `row` and `value` from `call`. */
void sighting_identify(struct sighting *sighting);

struct sighting sighting_copy(const struct sighting *sighting);
void sighting_free(struct sighting *sighting);

/* The call's name, or "syscall N". The caller frees it. */
RETURNS_NONNULL char *sighting_name(const struct sighting *sighting);

/* The name with the deciding argument, such as "socket(AF_INET)". The caller frees it. */
RETURNS_NONNULL char *sighting_text(const struct sighting *sighting);

/* Copies a sighting in. If it is there already, the earlier stack stays and the counts add up. */
void usage_add(struct usage *usage, const struct sighting *sighting);
void usage_merge(struct usage *usage, const struct usage *more);

const struct sighting *usage_find(const struct usage *usage, const struct sighting *like);

/* The first sighting of a call with any argument and verdict, or NULL. `usage` may be NULL. */
const struct sighting *usage_find_call(const struct usage *usage, const struct syscall *row);

void usage_free(struct usage *usage);
AUTO_VALUE(struct usage, usage_free)
