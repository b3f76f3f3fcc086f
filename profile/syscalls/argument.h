/* For a few calls an argument decides what power they have. This is what the values mean. */
#pragma once

#include "base/strv.h"
#include "profile/seccomp/explore.h"
#include "profile/syscalls/syscall.h"

/* CLONE_NEWNS, NEWCGROUP, NEWUTS, NEWIPC, NEWUSER, NEWPID and NEWNET. */
#define CLONE_NAMESPACES 0x7e020000U

/* The 32-bit values with `value` in the bits of `mask`. */
struct pattern {
	uint32_t mask, value;
};

/* The ability that one call needs, given the value of its deciding argument. */
enum ability argument_ability(const struct syscall *call, uint32_t value);

/* Whether observation alone may never grant this use of a call. */
bool argument_guarded(const struct syscall *call, uint32_t value);

/* Values that a profile allows along with the call, seen or not. Ends with a zero mask. */
const struct pattern *argument_harmless(const struct syscall *call);

/* Such as "AF_INET" or "CLONE_VM|CLONE_THREAD", else the number. The caller frees it. */
RETURNS_NONNULL char *argument_text(const struct syscall *call, uint32_t value);

/* Such as "socket(AF_INET, 0x1, 0x6)", without the arguments that are zero at the end. */
RETURNS_NONNULL char *call_text(const struct call *call);

/* A use of a call that no profile should let through unasked. */
struct hazard {
	const struct syscall *call;
	enum ability ability;
	struct pattern pattern; /* of the call's deciding argument; a zero mask for any */
	bool in_docker; /* Docker's default allows it */
};

/* Every hazard, grouped by call. The list lives as long as the program. */
const struct hazard *hazards(size_t *count);

/* Whether a filter lets the hazard through on an ABI, with any upper bits in the argument. */
bool hazard_admitted(const struct hazard *hazard, const struct filter *filter, enum abi abi,
		     struct call *example);
