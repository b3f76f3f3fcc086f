#pragma once

#include "base/error.h"
#include "base/strv.h"

/* What a shell would have acted on, since it stood outside quotes. */
struct shell_syntax {
	char control[4]; /* the first operator, or a line break between words; else empty */
	bool expands; /* a pattern, a variable or a tilde */
};

/* Splits a command as Python's shlex.split() does: by quotes and backslashes, and nothing else. */
MUST_CHECK int words_split(const char *command, struct strv *out, struct shell_syntax *syntax,
			   struct error *err);
