/* The parts of `snug record`. */
#pragma once

#include "cli/flags.h"
#include "tracer/record_project.h"

/* `snug record -o FILE -- ...` */
int run_record_command(const struct invocation *invocation, struct error *err);

/* A project's recording for people: in a terminal, or in a pull request. */
void record_print_text(const struct project_recording *recording);
void record_print_markdown(const struct project_recording *recording);

/* Sets "calls", "tolerated", "not_granted" and "unbounded". */
void record_summary_to_json(const struct call_summary *summary, struct json_object *into);
