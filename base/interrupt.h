/* Turns Ctrl-C and its kin into a flag, so that work unwinds and cleans up after itself. */
#pragma once

#include "base/error.h"

#include <poll.h>

/* Starts catching SIGINT, SIGTERM, SIGHUP and SIGQUIT, and ignores SIGPIPE. */
void interrupt_catch(void);

/* Lets those signals end the process again. */
void interrupt_release(void);

/* The signal that was caught, or 0. */
int interrupt_pending(void);

/* Returns the caught signal, or 0, and forgets it: for callers that pass signals on. */
int interrupt_take(void);

/* poll() that gives -EINTR, with a message, as soon as a signal is or has been caught. */
MUST_CHECK int interrupt_poll(struct pollfd *fds, size_t count, int timeout, struct error *err);
