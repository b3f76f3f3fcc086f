#include "profile/seccomp/region.h"

#include "base/alloc.h"

/* Any one test is a union of at most this many masked ones. */
#define PIECES_MAX 65

struct pieces {
	struct condition items[PIECES_MAX];
	size_t count;
};

static void add_piece(struct pieces *pieces, unsigned index, uint64_t mask, uint64_t value)
{
	struct condition masked = { index, CMP_MASKED_EQ, mask, value & mask };
	struct condition equal = { index, CMP_EQ, value };
	pieces->items[pieces->count++] = mask == UINT64_MAX ? equal : masked;
}

static uint64_t mask_of(const struct condition *test)
{
	return test->op == CMP_MASKED_EQ ? test->value : UINT64_MAX;
}

static uint64_t value_of(const struct condition *test)
{
	return test->op == CMP_MASKED_EQ ? test->value_two & test->value : test->value;
}

/*
 * The values that pass the test, or that fail it, as disjoint masked tests. Values are grouped by
 * the highest bit in which they differ from the test's own; a test treats each group alike.
 */
static struct pieces split(const struct condition *test, bool passing)
{
	struct pieces pieces = {};
	uint64_t mask = mask_of(test), value = value_of(test);
	for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1)
		if ((mask & bit) && condition_holds(test, value ^ bit) == passing)
			add_piece(&pieces, test->index, mask & ~(bit - 1), value ^ bit);
	if (condition_holds(test, value) == passing)
		add_piece(&pieces, test->index, mask, value);
	return pieces;
}

static bool pieces_overlap(const struct condition *a, const struct condition *b)
{
	return ((value_of(a) ^ value_of(b)) & mask_of(a) & mask_of(b)) == 0;
}

static bool tests_meet(const struct condition *a, const struct condition *b, bool passing_b)
{
	struct pieces left = split(a, true), right = split(b, passing_b);
	for (size_t i = 0; i < left.count; i++)
		for (size_t k = 0; k < right.count; k++)
			if (pieces_overlap(&left.items[i], &right.items[k]))
				return true;
	return false;
}

static bool test_within(const struct condition *inner, const struct condition *outer)
{
	if (inner->op == CMP_EQ)
		return condition_holds(outer, inner->value);
	if (inner->op == CMP_MASKED_EQ && (outer->op == CMP_MASKED_EQ || outer->op == CMP_EQ))
		return !(mask_of(outer) & ~mask_of(inner)) && pieces_overlap(inner, outer);
	return !tests_meet(inner, outer, false);
}

static bool term_within(const struct term *inner, const struct term *outer)
{
	for (size_t i = 0; i < ARGUMENT_COUNT; i++)
		if (outer->tested[i] &&
		    !(inner->tested[i] && test_within(&inner->tests[i], &outer->tests[i])))
			return false;
	return true;
}

static void set_test(struct term *term, const struct condition *test)
{
	term->tested[test->index] = test->op != CMP_MASKED_EQ || test->value;
	term->tests[test->index] = *test;
}

struct term term_of_rule(const struct rule *rule)
{
	struct term term = {};
	for (size_t i = 0; i < rule->condition_count; i++)
		set_test(&term, &rule->conditions[i]);
	return term;
}

size_t term_conditions(const struct term *term, struct condition out[ARGUMENT_COUNT])
{
	size_t count = 0;
	for (size_t i = 0; i < ARGUMENT_COUNT; i++)
		if (term->tested[i])
			out[count++] = term->tests[i];
	return count;
}

void region_add(struct region *region, const struct term *term)
{
	if (region->overflow || (region->overflow = region->count == REGION_TERM_LIMIT))
		return;
	for (size_t i = 0; i < region->count; i++)
		if (term_within(term, &region->terms[i]))
			return;
	size_t kept = 0;
	for (size_t i = 0; i < region->count; i++)
		if (!term_within(&region->terms[i], term))
			region->terms[kept++] = region->terms[i];
	region->count = kept;
	*APPEND(region->terms, region->count) = *term;
}

void region_unite(struct region *region, const struct region *other)
{
	region->overflow |= other->overflow;
	for (size_t i = 0; i < other->count; i++)
		region_add(region, &other->terms[i]);
}

/* Adds the part of `term` that passes `test`. */
static void add_narrowed(struct region *region, struct term term, const struct condition *test)
{
	struct condition own = term.tests[test->index];
	bool tested = term.tested[test->index];
	if (!tested || test_within(test, &own) || test_within(&own, test)) {
		if (!tested || !test_within(&own, test))
			set_test(&term, test);
		region_add(region, &term);
		return;
	}
	struct pieces left = split(&own, true), right = split(test, true);
	for (size_t i = 0; i < left.count; i++) {
		for (size_t k = 0; k < right.count; k++) {
			const struct condition *a = &left.items[i], *b = &right.items[k];
			if (!pieces_overlap(a, b))
				continue;
			struct pieces both = { .count = 0 };
			add_piece(&both, test->index, mask_of(a) | mask_of(b),
				  value_of(a) | value_of(b));
			set_test(&term, &both.items[0]);
			region_add(region, &term);
		}
	}
}

static void replace(struct region *region, struct region *with)
{
	with->overflow |= region->overflow;
	region_free(region);
	*region = *with;
}

static void narrow(struct region *region, const struct condition *test)
{
	struct region result = {};
	for (size_t i = 0; i < region->count && !result.overflow; i++)
		add_narrowed(&result, region->terms[i], test);
	replace(region, &result);
}

void region_intersect(struct region *region, const struct region *other)
{
	struct region result = { .overflow = other->overflow };
	for (size_t i = 0; i < other->count && !result.overflow; i++) {
		AUTO(region_free) struct region part = {};
		region_unite(&part, region);
		for (size_t arg = 0; arg < ARGUMENT_COUNT; arg++)
			if (other->terms[i].tested[arg])
				narrow(&part, &other->terms[i].tests[arg]);
		region_unite(&result, &part);
	}
	replace(region, &result);
}

/* The tests that together stand for failing `test`. */
static struct pieces opposites(const struct condition *test, bool masked_only)
{
	static const enum comparison opposite[] = {
		[CMP_NE] = CMP_EQ, [CMP_EQ] = CMP_NE, [CMP_LT] = CMP_GE,
		[CMP_GE] = CMP_LT, [CMP_LE] = CMP_GT, [CMP_GT] = CMP_LE,
	};
	struct pieces pieces = split(test, false);
	if (masked_only || test->op == CMP_MASKED_EQ || pieces.count < 2)
		return pieces;
	return (struct pieces){ { { test->index, opposite[test->op], test->value } }, 1 };
}

bool terms_meet(const struct term *a, const struct term *b)
{
	for (size_t i = 0; i < ARGUMENT_COUNT; i++)
		if (a->tested[i] && b->tested[i] && !tests_meet(&a->tests[i], &b->tests[i], true))
			return false;
	return true;
}

static void subtract_term(struct region *region, const struct term *term, bool masked_only)
{
	struct region result = {};
	AUTO(region_free) struct region inside = {};
	for (size_t i = 0; i < region->count; i++)
		region_add(terms_meet(&region->terms[i], term) ? &inside : &result,
			   &region->terms[i]);

	/* What is left fails the first test, or passes it and fails the second, and so on. */
	for (size_t arg = 0; arg < ARGUMENT_COUNT; arg++) {
		if (!term->tested[arg])
			continue;
		struct pieces failing = opposites(&term->tests[arg], masked_only);
		for (size_t i = 0; i < inside.count && !result.overflow; i++)
			for (size_t k = 0; k < failing.count; k++)
				add_narrowed(&result, inside.terms[i], &failing.items[k]);
		narrow(&inside, &term->tests[arg]);
	}
	result.overflow |= inside.overflow;
	replace(region, &result);
}

void region_subtract(struct region *region, const struct region *other)
{
	region->overflow |= other->overflow;
	for (size_t i = 0; i < other->count && !region->overflow; i++)
		subtract_term(region, &other->terms[i], false);
}

/* Adds `term` with each of its tests from `arg` on replaced by masked ones. */
static void add_masked(struct region *region, struct term term, size_t arg)
{
	while (arg < ARGUMENT_COUNT && !term.tested[arg])
		arg++;
	if (arg == ARGUMENT_COUNT) {
		region_add(region, &term);
		return;
	}
	struct pieces pieces = split(&term.tests[arg], true);
	for (size_t i = 0; i < pieces.count && !region->overflow; i++) {
		set_test(&term, &pieces.items[i]);
		add_masked(region, term, arg + 1);
	}
}

void region_separate(struct region *region)
{
	AUTO(region_free) struct region masked = {};
	for (size_t i = 0; i < region->count; i++)
		add_masked(&masked, region->terms[i], 0);

	struct region result = { .overflow = masked.overflow };
	for (size_t i = 0; i < masked.count && !result.overflow; i++) {
		AUTO(region_free) struct region fresh = {};
		region_add(&fresh, &masked.terms[i]);
		for (size_t k = 0; k < i && !fresh.overflow; k++)
			subtract_term(&fresh, &masked.terms[k], true);
		region_unite(&result, &fresh);
	}
	replace(region, &result);
}

void region_free(struct region *region)
{
	free(region->terms);
	*region = (struct region){};
}
