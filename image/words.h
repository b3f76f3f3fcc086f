#pragma once

#include "base/error.h"
#include "base/strv.h"

/* Splits a command as Python's shlex.split() does: by quotes and backslashes, and nothing else. */
MUST_CHECK int words_split(const char *command, struct strv *out, struct error *err);
