#include "runner/relay.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

int relay_open(struct relay *relay, const int own[3], struct error *err)
{
	for (int i = 0; i < 3; i++) {
		int ends[2];
		if (pipe2(ends, O_CLOEXEC) < 0)
			return error_errno(err, "pipe");
		bool inward = i == STDIN_FILENO;
		relay->theirs[i] = ends[!inward];
		relay->lines[i] =
			(struct relay_line){ inward ? own[i] : ends[0], inward ? ends[1] : own[i],
					     .escapes = !inward && isatty(own[i]) };
	}
	return 0;
}

/* Whoever started snug may have left its streams non-blocking. */
static bool awaited(int fd, short event)
{
	return errno == EINTR || (errno == EAGAIN && poll(&(struct pollfd){ fd, event }, 1, -1));
}

static int put(int fd, const char *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t count = write(fd, data + done, length - done);
		if (count < 0 && !awaited(fd, POLLOUT))
			return -errno;
		done += count > 0 ? (size_t)count : 0;
	}
	return 0;
}

static int put_escaped(int fd, const char *data, size_t length)
{
	AUTO(buf_free) struct buf shown = {};
	for (size_t at = 0; at < length; at++) {
		AUTO(free) char *piece = xstrndup(data + at, length - at);
		AUTO(free) char *printable = text_printable(piece, true);
		at += strlen(piece);
		buf_printf(&shown, "%s%s", printable, at < length ? "\\x00" : "");
	}
	return put(fd, shown.data, shown.length);
}

static int copy(const struct relay_line *line)
{
	char data[64 * KIB];
	for (size_t held = 0;;) {
		ssize_t count = read(line->from, data + held, sizeof(data) - held);
		if (count < 0 && awaited(line->from, POLLIN))
			continue;
		held += count > 0 ? (size_t)count : 0;
		size_t length = line->escapes && count > 0 ? text_whole_length(data, held) : held;
		TRY((line->escapes ? put_escaped : put)(line->to, data, length));
		if (count <= 0)
			return 0;
		memmove(data, data + length, held -= length);
	}
}

static void *copy_in(void *context)
{
	struct relay_line *line = context;
	copy(line);
	fd_close(&line->to);
	return NULL;
}

/* If the reader has gone, the workload learns that as it would without snug. */
static void *copy_out(void *context)
{
	struct relay_line *line = context;
	int r = copy(line);
	line->failure = r == -EPIPE ? 0 : -r;
	fd_close(&line->from);
	return NULL;
}

int relay_start(struct relay *relay, struct error *err)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int cause = 0;
	for (int i = 0; i < 3; i++) {
		struct relay_line *line = &relay->lines[i];
		fd_close(&relay->theirs[i]);
		cause = cause ? cause
			      : pthread_create(&line->thread, NULL, i ? copy_out : copy_in, line);
		line->running = !cause;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return cause ? error_set(err, -cause, "cannot start a thread: %s", strerror(cause)) : 0;
}

int relay_finish(struct relay *relay, struct error *err)
{
	int r = 0;
	for (int i = STDOUT_FILENO; i <= STDERR_FILENO; i++) {
		struct relay_line *line = &relay->lines[i];
		if (line->running && pthread_join(line->thread, NULL) == 0 && line->failure)
			r = error_set(err, -EIO, "cannot write the command's output: %s",
				      strerror(line->failure));
	}
	return r;
}
