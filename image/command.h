/* Runs one program to its end, and whatever it leaves running no longer than that. */
#pragma once

#include "base/error.h"
#include "image/answer.h"

/* The output is its stdout and then its stderr, without final newlines. */
MUST_CHECK int command_run(const struct strv *argv, struct answer *answer, struct error *err);
