/* Removing a folder whose contents an untrusted program chose. */
#pragma once

#include "base/macros.h"

/*
 * Removes `path` and all beneath it, whatever its depth and modes. Links are removed, never
 * followed, and another filesystem is not entered. Nothing else may be changing the tree.
 * Returns 0, also when `path` does not exist, or a negative errno.
 */
int tree_remove(const char *path);
