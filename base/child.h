/* Running other programs, always from an argv and never through a shell. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/strv.h"

/* The full path of a program on PATH or in the sbin folders, or NULL. The caller frees it. */
char *child_find(const char *name);

/*
 * Starts `argv` with default signal handling and the three given descriptors as its stdin, stdout
 * and stderr; -1 stands for /dev/null. A missing program is -ENOENT.
 */
MUST_CHECK int child_start(const struct strv *argv, const int stdio[3], pid_t *pid,
			   struct error *err);

/* Waits for a child and gives its status as a shell would: 128 + N after signal N. */
int child_wait(pid_t pid);

/* That same number for a status from waitpid(). */
int child_status(int wait_status);

/*
 * Runs `argv` for at most `timeout` seconds and appends what it prints to `out` and `errors`,
 * either of which may be NULL. A non-zero status is -ECHILD, with the program's own complaint in
 * `err`. Running out of time is -ETIMEDOUT and Ctrl-C is -EINTR; the child is killed in both.
 */
MUST_CHECK int child_run(const struct strv *argv, double timeout, struct buf *out,
			 struct buf *errors, struct error *err);
