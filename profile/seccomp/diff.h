/* Compares two filters by what they do. */
#pragma once

#include "profile/seccomp/explore.h"

enum change {
	CHANGE_WIDER,
	CHANGE_NARROWER,
	CHANGE_ANSWER,
	CHANGE_KINDS
};

/* One call that the second filter treats differently, with arguments that show it. */
struct difference {
	enum change change;
	struct call example;
	uint32_t before, after;
};

/* At most one difference of each kind for each call, ordered by ABI and number. */
struct differences {
	struct difference *items;
	size_t count;
	size_t counts[CHANGE_KINDS];
};

/* Covers every ABI of the machine, and one unassigned number for all calls yet to come. */
MUST_CHECK int filter_diff(const struct filter *before, const struct filter *after,
			   struct differences *out, struct error *err);

/* Steps through the same calls, starting from { .abi = ABI_COUNT }. False after the last. */
bool diff_next_call(enum abi host, struct question *question);

RETURNS_NONNULL const char *change_name(enum change change);

void differences_free(struct differences *differences);
AUTO_VALUE(struct differences, differences_free)

/* What the second of two profiles is to the first. */
enum relation {
	RELATION_EQUAL,
	RELATION_OTHER_ANSWERS,
	RELATION_WIDER,
	RELATION_NARROWER,
	RELATION_BOTH,
};

struct file_diff {
	struct filter *before, *after;
	struct differences differences;
	enum relation relation;
};

/* `out` needs file_diff_free() even on failure. */
MUST_CHECK int profile_diff_files(const char *before, const char *after,
				  const struct engine_model *model, struct file_diff *out,
				  struct error *err);

void file_diff_free(struct file_diff *diff);
AUTO_VALUE(struct file_diff, file_diff_free)
