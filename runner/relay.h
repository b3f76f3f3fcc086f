/* Copies between snug's own streams and a container's, which never holds a terminal or a file. */
#pragma once

#include "base/error.h"

#include <pthread.h>

struct relay_line {
	int from, to;
	bool escapes; /* `to` is a terminal */
	bool running;
	int failure; /* an errno, if output was lost */
	pthread_t thread;
};

struct relay {
	int theirs[3]; /* for the container */
	struct relay_line lines[3];
};

/* The relay must last as long as the process, since nothing can stop a read of stdin. */
MUST_CHECK int relay_open(struct relay *relay, const int own[3], struct error *err);

/* Once the container has its ends. No process may be forked after this. */
MUST_CHECK int relay_start(struct relay *relay, struct error *err);

/* Once it has ended: waits until all its output has been passed on. */
MUST_CHECK int relay_finish(struct relay *relay, struct error *err);
