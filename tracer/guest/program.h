/* Which program a task runs, and which files it has open, as far as /proc will say. */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

/* Where /proc/TID/NAME leads, or NULL. The caller frees all that these give. */
char *program_link(pid_t tid, const char *name);

/* After an execve. The program may make itself unreadable later, and then has only a name. */
void program_note_start(pid_t tid);

/* Its path, or else the name that the kernel gave its task. */
RETURNS_NONNULL char *program_name(pid_t tid);

/* After an execve: the absolute path that was asked for, such as a link or a script; or NULL. */
char *program_alias(pid_t tid);
