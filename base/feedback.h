/* How long work tells its caller what is going on, since a library never prints. */
#pragma once

#include "base/macros.h"

struct feedback {
	/* `total` is 0 when the end is not known. A NULL `activity` ends the last one. */
	void (*progress)(const char *activity, size_t done, size_t total);
	/* Something that a person should hear now, and not with the result. */
	void (*note)(const char *format, ...) PRINTF_LIKE(1, 2);
};
