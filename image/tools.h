/* The three reference tools. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* A result is held in memory twice over, inside the container's limit. */
#define TOOL_OUTPUT_LIMIT (48 * MIB)

/* `args` holds the tool's parameters in the order that main.c lists them. */
typedef int tool_fn(const struct buf *args, struct buf *output, struct error *err);

tool_fn read_file, write_file, run_shell;
