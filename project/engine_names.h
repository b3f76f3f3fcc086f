/* The engines that a manifest may name. sandbox/engines/ has a driver for each. */
#pragma once

#include "base/error.h"

/* In order of preference; ends with NULL. */
extern const char *const engine_names[];

/* An unknown name is -EINVAL, with a suggestion. NULL passes. */
MUST_CHECK int engine_check_name(const char *name, struct error *err);
