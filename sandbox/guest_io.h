/* The lines to snug's guests, in the folder that a container sees at GUEST_IO. */
#pragma once

#include "base/error.h"

/* `dir` is the container's folder. The caller closes the descriptors, even on failure. */
MUST_CHECK int guest_io_listen(const char *dir, int *listener, struct error *err);
MUST_CHECK int guest_io_fifos(const char *dir, int *in, int *out, struct error *err);
