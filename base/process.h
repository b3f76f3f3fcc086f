/* What /proc says of a process or thread, whose id is given as text. */
#pragma once

#include "base/buf.h"

/* Appends one of its files. Returns 0 or a negative errno. */
int process_read(const char *id, const char *name, struct buf *out);

/* The number after `key` in such a file; 0 if there is none. */
int64_t process_number(const struct buf *text, const char *key);

/* Whether it belongs to the first process of a PID namespace just inside ours. */
bool process_is_init(const char *id);
