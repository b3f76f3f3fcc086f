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

/* The same for `program`, a path or a name on PATH, with only an errno to say why not. */
MUST_CHECK int child_spawn(const char *program, const struct strv *argv, const int stdio[3],
			   pid_t *pid);

/* Waits for a child and gives its status as a shell would: 128 + N after signal N. */
int child_wait(pid_t pid);

/* That same number for a status from waitpid(). */
int child_status(int wait_status);

struct capture {
	double timeout; /* seconds */
	size_t output_limit; /* for both streams together */
	struct buf *out, *errors; /* appended to */
	int status; /* as from child_wait() */
};

/*
 * Runs `program`, a path or a name on PATH, until it has ended and its streams are closed. Running
 * out of time is -ETIMEDOUT, too much output -EFBIG and Ctrl-C -EINTR; the child is killed in each.
 * The error does not name the program.
 */
MUST_CHECK int child_capture(const char *program, const struct strv *argv, struct capture *job,
			     struct error *err);

/*
 * The same for a helper that must succeed: a non-zero status is -ECHILD, with the program's own
 * complaint in `err`. `out` and `errors` may be NULL.
 */
MUST_CHECK int child_run(const struct strv *argv, double timeout, struct buf *out,
			 struct buf *errors, struct error *err);
