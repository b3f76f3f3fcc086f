/* The three reference tools. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/strv.h"

/* A result is held in memory twice over, inside the container's limit. */
#define TOOL_OUTPUT_LIMIT (48 * MIB)

#define PARAMETERS_MAX 2

struct request {
	struct buf args[PARAMETERS_MAX]; /* in the order that main.c lists them */
	struct strv programs; /* those that may be started; empty for any */
};

typedef int tool_fn(const struct request *request, struct buf *output, struct error *err);

tool_fn read_file, write_file, run_shell;
