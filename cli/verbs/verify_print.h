#pragma once

#include "cli/flags.h"
#include "verifier/results.h"

/* Leads with what failed. Without `verbose`, only the core checks of those that pass get a line. */
void verify_print_text(const struct results *results, const char *engine, bool verbose);
void verify_print_junit(const struct results *results, const char *engine);
