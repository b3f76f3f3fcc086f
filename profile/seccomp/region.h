/* Sets of argument values, in the only shape that a profile can state: a union of terms. */
#pragma once

#include "profile/seccomp/profile.h"

#define REGION_TERM_LIMIT 4096

/* The calls that pass every test. A profile's rule has at most one test for each argument. */
struct term {
	bool tested[ARGUMENT_COUNT];
	struct condition tests[ARGUMENT_COUNT];
};

/* Zero is the empty set. Past the limit `overflow` is set and the content means nothing. */
struct region {
	struct term *terms;
	size_t count;
	bool overflow;
};

/* `rule` must be resolved. */
struct term term_of_rule(const struct rule *rule);

/* Copies the tests out in order and returns how many there are. */
size_t term_conditions(const struct term *term, struct condition out[ARGUMENT_COUNT]);

/* Whether any call is in both. */
bool terms_meet(const struct term *a, const struct term *b);

/* These change `region` in place. */
void region_add(struct region *region, const struct term *term);
void region_unite(struct region *region, const struct region *other);
void region_intersect(struct region *region, const struct region *other);
void region_subtract(struct region *region, const struct region *other);

/* Restates the set with masked tests only and no two terms overlapping. */
void region_separate(struct region *region);

void region_free(struct region *region);
AUTO_VALUE(struct region, region_free)
