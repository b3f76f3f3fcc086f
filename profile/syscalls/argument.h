/*
 * For a few calls, one argument decides what power they have. argument_table.c says which, and what
 * its values mean. The tracer, the lock, the generator and the checks all read that table.
 */
#pragma once

#include "profile/syscalls/syscall.h"

/* The 32-bit values with `value` in the bits of `mask`. A list ends with a zero mask. */
struct pattern {
	uint32_t mask, value;
};

struct value_name {
	uint32_t value;
	const char *text;
};

/* Values that need one ability. A list ends with a zero mask, and the first match counts. */
struct value_class {
	struct pattern pattern;
	enum ability ability;
	bool any_bit; /* matches if any bit of the mask is set, whatever the pattern's value */
	unsigned zero_index; /* if set, the ability admits them only while this argument is 0 */
};

/* How a profile allows the call for some values only. */
enum value_rules {
	RULES_NONE, /* it does not: the call is allowed whole or not at all */
	RULES_BY_FLAGS, /* one masked test, which keeps out the flags of abilities not granted */
	RULES_BY_ABILITY, /* a rule for each value below `value_count` whose ability is granted */
	RULES_BY_LIST, /* the harmless values and those that were seen */
};

struct argument {
	const char *call;
	unsigned index;
	uint32_t mask; /* the bits that count; zero for a call without a deciding argument */

	const struct value_name *names;
	bool flags; /* the names are of bits */

	const struct value_class
		*classes; /* without any, every value needs the call's own ability */
	enum ability otherwise; /* what a value of no class needs */

	enum value_rules rules;
	uint32_t value_count;
	const struct pattern *harmless; /* allowed along with the call, seen or not */
	const struct pattern *with_network; /* and these too, where that is granted */
	/* These three are sets of ABILITY_BITs. */
	uint64_t freed_by; /* with this, every value is allowed */
	uint64_t comes_with; /* an allow entry of this grants the call too */
	uint64_t naming_grants; /* what an allow entry that names the call lets its values use */

	/* The guarded uses that the checks look for. With RULES_BY_ABILITY, each value is one. */
	const struct pattern *hazards;
	const struct pattern *docker_refuses; /* the hazards that Docker's default keeps out too */

	/* One refused use that libraries merely try: this value, with `other` at `index`. */
	struct {
		uint32_t value;
		unsigned index;
		uint32_t other;
		int refusal; /* the errno on which they carry on; 0 if there is no such use */
	} excused;

	/* For a call that stands for others: the one that matters, and what selects it. */
	const char *stands_for;
	uint32_t selector;

	bool singly; /* reach finds its values, and an allow entry can grant one */
};

/* Ends with a zero row. */
extern const struct argument arguments[];

/* A zero row for a call without a deciding argument, or for NULL. */
RETURNS_NONNULL const struct argument *argument_of(const struct syscall *call);

bool patterns_match(const struct pattern *patterns, uint32_t value);

/* NULL for a value of no class. */
const struct value_class *argument_class(const struct syscall *call, uint32_t value);

/* The ability that one call needs, given the value of its deciding argument. */
enum ability argument_ability(const struct syscall *call, uint32_t value);

/* Whether observation alone may never grant this use of a call. */
bool argument_guarded(const struct syscall *call, uint32_t value);

/* Such as "AF_INET" or "CLONE_VM|CLONE_THREAD", else the number. The caller frees it. */
RETURNS_NONNULL char *argument_text(const struct syscall *call, uint32_t value);

/* Reads a value's name or number. An unknown name is -EINVAL, with a suggestion. */
MUST_CHECK int argument_find(const struct syscall *call, const char *text, uint32_t *out,
			     struct error *err);
