/* Each parser of ours, fed any bytes. A target aborts if a property of its result fails. */
#pragma once

#include <stddef.h>

struct fuzz_target {
	const char *name; /* also its folder in tests/fuzz/inputs */
	void (*run)(const char *text, size_t length); /* `text` ends with a NUL */
};

/* Ends with a zero row. */
extern const struct fuzz_target fuzz_targets[];
