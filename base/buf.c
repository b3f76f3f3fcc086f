#include "base/buf.h"

#include "base/alloc.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define READ_ROOM (16 * KIB)

static void reserve(struct buf *buf, size_t more)
{
	size_t needed = buf->length + more + 1;
	if (buf->data && needed <= buf->capacity)
		return;
	buf->capacity = needed > 2 * buf->capacity ? needed : 2 * buf->capacity;
	buf->data = xreallocarray(buf->data, buf->capacity, 1);
	buf->data[buf->length] = '\0';
}

void buf_add(struct buf *buf, const void *data, size_t length)
{
	reserve(buf, length);
	if (length)
		memcpy(buf->data + buf->length, data, length);
	buf->length += length;
	buf->data[buf->length] = '\0';
}

void buf_puts(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *text = xvasprintf(format, args);
	va_end(args);
	buf_puts(buf, text);
}

ssize_t buf_read(struct buf *buf, int fd)
{
	reserve(buf, READ_ROOM);
	ssize_t count = TEMP_FAILURE_RETRY(
		read(fd, buf->data + buf->length, buf->capacity - buf->length - 1));
	if (count < 0)
		return -errno;
	buf->length += (size_t)count;
	buf->data[buf->length] = '\0';
	return count;
}

void buf_consume(struct buf *buf, size_t length)
{
	if (!length)
		return;
	buf->length -= length;
	memmove(buf->data, buf->data + length, buf->length + 1);
}

const char *buf_text(const struct buf *buf)
{
	return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
	reserve(buf, 0);
	char *data = buf->data;
	*buf = (struct buf){};
	return data;
}

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){};
}
