/*
 * Questions about all arguments at once. Every path through the BPF is followed and its conditions
 * are solved, so the answers are exact and each comes with a call that shows it.
 */
#pragma once

#include "profile/seccomp/filter.h"

#define EXPLORE_FILTERS_MAX 3

/* The calls to consider: one syscall, with `arg[index] & mask == value` unless the mask is zero. */
struct question {
	enum abi abi;
	uint32_t number;
	unsigned index;
	uint64_t mask, value;
};

/* Gets each filter's verdict on `example`. Returning true ends the search. */
typedef bool explore_visitor(const uint32_t *verdicts, const struct call *example, void *context);

/*
 * Visits every combination of verdicts that the filters can give to one and the same call, some
 * more than once. Returns 1 if the visitor ended it, 0, or -E2BIG if there are too many paths.
 */
MUST_CHECK int explore(const struct filter *const *filters, size_t count,
		       const struct question *question, explore_visitor *visit, void *context,
		       struct error *err);

/*
 * Whether any such call gets past the filter, or is left to a listener or tracer. If so, and
 * `example` is not NULL, it gets one. A filter too tangled to decide counts as letting it past.
 */
bool explore_admits(const struct filter *filter, const struct question *question,
		    struct call *example);

/* The same for any arguments of a named call; false if the ABI lacks the call. */
bool explore_admits_name(const struct filter *filter, enum abi abi, const char *name);

/* A profile's size: how many native syscalls it allows for at least some arguments. */
size_t explore_size(const struct filter *filter);
