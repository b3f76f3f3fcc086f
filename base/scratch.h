/* Temporary folders. */
#pragma once

#include "base/error.h"

/* An unused absolute name under $TMPDIR. */
MUST_CHECK int scratch_name(char **out, struct error *err);

/* A new private folder of such a name. */
MUST_CHECK int scratch_create(char **out, struct error *err);

/* Removes such a folder and frees the path. */
void scratch_remove(char *path);
AUTO_POINTER(char, scratch_remove)
