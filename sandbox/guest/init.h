/* The first process of a container whose command must get signals as it would anywhere else. */
#pragma once

/* From here on signals wait for the command. */
void init_hold_signals(void);

/*
 * Returns in a child, which has loaded the filter at `path`: 0, or a negative errno if that or the
 * fork failed. The parent passes signals on, reaps orphans, and exits as the child does.
 */
long init_start(const char *path);
