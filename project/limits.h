#pragma once

#include "base/macros.h"

struct limits {
	uint64_t memory; /* bytes, with no swap on top */
	uint64_t tmp; /* bytes in /tmp */
	uint64_t home; /* bytes in the home folder */
	uint64_t file; /* bytes in any one file */
	uint64_t work; /* bytes by which one call may grow /work */
	uint64_t output; /* bytes on stdout and stderr together */
	uint64_t answer; /* bytes of text that a caller gets; 0 for all */
	uint64_t pids;
	double cpus;
	double timeout; /* seconds; 0 for none */
};

#define LIMITS_DEFAULT                         \
	((struct limits){ .memory = 256 * MIB, \
			  .tmp = 32 * MIB,     \
			  .home = 128 * MIB,   \
			  .file = 256 * MIB,   \
			  .work = 512 * MIB,   \
			  .output = 64 * MIB,  \
			  .pids = 64,          \
			  .cpus = 0.5,         \
			  .timeout = 45 })

/* Where the manifest sets no `answer`, and it is a model that reads. */
#define ANSWER_FOR_MODELS (100 * KIB)

struct error;

/* Sets one limit from text such as "256m" or "0.5", and checks its range. */
MUST_CHECK int limits_set(struct limits *limits, const char *name, const char *text,
			  struct error *err);
