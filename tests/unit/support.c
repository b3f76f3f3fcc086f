#include "tests/unit/support.h"

#include <errno.h>

const char *const random_names[3] = { "socket", "kill", "lseek" };

size_t random_below(uint64_t *seed, size_t bound)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (*seed >> 33) % bound;
}

uint64_t random_edge(uint64_t *seed)
{
	static const uint64_t edges[] = { 1,	     2, 6, 40, UINT32_MAX, (UINT64_C(1) << 32) + 2,
					  UINT64_MAX };
	return edges[random_below(seed, COUNT(edges))] + random_below(seed, 3) - 1;
}

struct profile *random_profile(uint64_t *seed)
{
	const uint32_t actions[] = { SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW };
	size_t usual = random_below(seed, 3) == 0;
	struct profile *profile = profile_new(actions[usual]);
	for (size_t rules = 1 + random_below(seed, 4); rules > 0; rules--) {
		struct condition tests[2];
		size_t count = random_below(seed, 3), first = random_below(seed, 2);
		for (size_t i = 0; i < count; i++) {
			tests[i].index = (unsigned)((first + i) % 2);
			tests[i].op = (enum comparison)random_below(seed, CMP_COUNT);
			tests[i].value = random_edge(seed);
			tests[i].value_two = random_edge(seed) & tests[i].value;
		}
		profile_add_rule(profile, random_names[random_below(seed, COUNT(random_names))],
				 actions[!usual], tests, count);
	}
	return profile;
}

uint32_t verdict_of(const struct filter *filter, const char *name, uint64_t first, uint64_t second)
{
	struct call call = { filter->abi, .args = { first, second } };
	assert_true(abi_call_number(filter->abi, name, &call.number));
	return filter_verdict(filter, &call);
}

char *quoted(const char *text)
{
	char *copy = xstrdup(text);
	for (char *c = copy; (c = strchr(c, '\''));)
		*c = '"';
	return copy;
}
