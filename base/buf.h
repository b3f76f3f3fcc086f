/* A growing run of bytes, always followed by a NUL. Zero is the empty buffer. */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

struct buf {
	char *data;
	size_t length;
	size_t capacity;
};

void buf_add(struct buf *buf, const void *data, size_t length);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends the result of one read(): the count, 0 at the end, or a negative errno. */
ssize_t buf_read(struct buf *buf, int fd);

/* Removes the first `length` bytes. */
void buf_consume(struct buf *buf, size_t length);

RETURNS_NONNULL const char *buf_text(const struct buf *buf);

/* Hands the bytes to the caller, to free(), and leaves the buffer empty. */
RETURNS_NONNULL char *buf_take(struct buf *buf);

void buf_free(struct buf *buf);
AUTO_VALUE(struct buf, buf_free)
