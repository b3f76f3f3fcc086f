/* One call, as a filter sees it. */
#pragma once

#include "profile/syscalls/abi.h"

#define ARGUMENT_COUNT 6

struct call {
	enum abi abi;
	uint32_t number;
	uint64_t args[ARGUMENT_COUNT];
};

/* Such as "socket(AF_INET, 0x1, 0x6)", without the arguments that are zero at the end. */
RETURNS_NONNULL char *call_text(const struct call *call);
