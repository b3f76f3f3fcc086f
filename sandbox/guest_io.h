/* The socket and the FIFOs in GUEST_IO. `dir` is the container's own folder. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

MUST_CHECK int guest_io_listen(const char *dir, int *listener, struct error *err);

/* Makes the launcher's three FIFOs, and opens the two that snug reads. */
MUST_CHECK int guest_io_fifos(const char *dir, int *news, int *out, struct error *err);

/* Lets the launcher through. */
MUST_CHECK int guest_io_open_gate(const char *dir, int *gate, struct error *err);

/*
 * Keeps a FIFO from being opened again, by its name or through /proc, so that only a process that
 * was handed it can use it. The mount is read-only, so not even its owner can undo that inside.
 */
MUST_CHECK int guest_io_seal(int fifo, struct error *err);

/* A guest's root folder, and its mount namespace, which keeps all beneath that in place. */
#define GUEST_FILES 2

/* As buf_read(). Descriptors that come with the very first byte go in `files`. */
ssize_t guest_io_receive(struct buf *into, int channel, int files[GUEST_FILES]);
