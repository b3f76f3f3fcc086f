/* Regular expressions much as JavaScript has them, on UTF-8. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/*
 * 1 if it matches anywhere in `text`, else 0. A bad pattern is -EINVAL, and a search that is not
 * over by `deadline` is -ETIMEDOUT.
 */
MUST_CHECK int pattern_search(const char *pattern, const struct buf *text, double deadline,
			      struct error *err);
