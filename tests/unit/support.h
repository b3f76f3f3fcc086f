#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/text.h"
#include "profile/seccomp/filter.h"

#define TEST(name) static void name(void **)

/* Fails with the error's own text. Needs a `struct error err` in scope. */
#define assert_ok(call)                           \
	do {                                      \
		if ((call) < 0) {                 \
			fail_msg("%s", err.text); \
			abort();                  \
		}                                 \
	} while (0)

#define assert_contains(text, part)                                  \
	do {                                                         \
		if (!strstr(text, part))                             \
			fail_msg("\"%s\" lacks \"%s\"", text, part); \
	} while (0)

/* A seeded generator, so that a failure can be repeated. */
size_t random_below(uint64_t *seed, size_t bound);

/* Argument values at which comparisons tend to go wrong. */
uint64_t random_edge(uint64_t *seed);

/* A few rules on the calls in `random_names`, with conditions on the first two arguments. */
struct profile *random_profile(uint64_t *seed);
extern const char *const random_names[3];

/* The verdict on a native call, by name. */
uint32_t verdict_of(const struct filter *filter, const char *name, uint64_t first, uint64_t second);

/* Text with ' in place of ", which is easier to read inside C. The caller frees it. */
char *quoted(const char *text);
