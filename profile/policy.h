/* The generator: from its input to the set of allowed calls, and from that to a profile. */
#pragma once

#include "profile/policy_input.h"

/* Why a call is allowed. Where there are several reasons, the later one is shown. */
enum origin {
	ORIGIN_NONE,
	ORIGIN_INIT,
	ORIGIN_ABILITY,
	ORIGIN_REACHABLE,
	ORIGIN_BASELINE,
	ORIGIN_RUNTIME,
	ORIGIN_OBSERVED,
	ORIGIN_MANIFEST,
};

/* A value of a call's deciding argument that is allowed beyond the harmless ones. */
struct extra_value {
	const struct syscall *call;
	uint32_t value;
};

/* Zero allows nothing. */
struct policy {
	enum abi abi;
	bool compat; /* 32-bit calls are covered too */
	enum origin origins[SYSCALL_ROWS_MAX];
	bool any_value[SYSCALL_ROWS_MAX]; /* every argument that is not guarded */
	uint64_t powers; /* the abilities that the values of deciding arguments may use */
	struct extra_value *values;
	size_t value_count;
};

RETURNS_NONNULL const char *origin_name(enum origin origin);

/* Adds what one tool needs. Called once for each tool, it builds their union. */
void policy_add(struct policy *policy, const struct policy_input *input);

/* The policy to record under: every unguarded call, and what `input` allows. */
void policy_add_recording(struct policy *policy, const struct policy_input *input);

/* The abilities, as ABILITY_BITs, of which `reach` holds a call that the policy refuses. */
uint64_t policy_closed(const struct policy *policy, const struct reach *reach);

RETURNS_NONNULL struct profile *policy_profile(const struct policy *policy);
RETURNS_NONNULL char *policy_text(const struct policy *policy);

MUST_CHECK int policy_compile(const struct policy *policy, struct filter **out, struct error *err);

void policy_free(struct policy *policy);
AUTO_VALUE(struct policy, policy_free)

/* Docker's default for a container without CAP_SYS_ADMIN and its kin, from the syscall table. */
RETURNS_NONNULL struct profile *profile_docker_default(enum abi abi);
