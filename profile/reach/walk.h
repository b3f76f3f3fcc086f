/* Follows a program's code through all the files of its closure. */
#pragma once

#include "profile/reach/closure.h"

/* Adds to closure->reach, and to the closure the modules that the code may load. */
MUST_CHECK int walk_closure(struct closure *closure, struct error *err);
