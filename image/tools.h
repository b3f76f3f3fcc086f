/* The builtin tools. */
#pragma once

#include "base/error.h"
#include "image/answer.h"

/* What one tool holds in memory, inside the container's limit. */
#define TOOL_DATA_LIMIT (48 * MIB)

#define TEXTS_MAX 3
#define NUMBERS_MAX 2

/* The arguments are in the order that main.c lists them. */
struct request {
	struct buf texts[TEXTS_MAX];
	uint64_t numbers[NUMBERS_MAX]; /* 0 if left out */
	struct strv programs; /* those that may be started; empty for any */
};

typedef int tool_fn(const struct request *request, struct answer *answer, struct error *err);

tool_fn read_file, write_file, edit_file, run_shell, run_script;
