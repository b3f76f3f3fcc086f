/* The static programs that snug carries and mounts into containers. */
#pragma once

#include "base/error.h"
#include "sandbox/guest_paths.h"

/* The host folder that holds them. It is filled on first use. */
MUST_CHECK int guests_dir(char **out, struct error *err);
