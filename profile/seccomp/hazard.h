/* A hazard is a use of a call that no profile should let through unasked. */
#pragma once

#include "profile/seccomp/explore.h"
#include "profile/syscalls/argument.h"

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
