/* The parts of `snug record`. */
#pragma once

#include "cli/common.h"

/* `snug record -o FILE -- ...` */
int record_command(const struct invocation *call, struct error *err);

/* Prints the result object of a project's recording as text, JSON or Markdown. */
void record_print(const struct invocation *call, struct json_object *result);

/* Sets "calls" to the names that were seen, and "tolerated" to the harmless denials. */
void record_summarize(struct json_object *into, const struct policy_input *input);
