/* The static programs that snug carries and mounts into containers. */
#pragma once

#include "base/error.h"

#define GUEST_ROOT "/.snug"
#define GUEST_BIN GUEST_ROOT "/bin"
#define GUEST_IO GUEST_ROOT "/io"

/* The host folder that holds entrypoint, tracer and probe. It is filled on first use. */
MUST_CHECK int guests_dir(char **out, struct error *err);
