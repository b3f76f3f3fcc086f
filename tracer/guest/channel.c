#include "tracer/guest/channel.h"

#include "base/alloc.h"
#include "base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define STATUS_TRACER_FAILED 125
#define FILES_MAX 2

static int channel = -1;

static void *receive(void *into, size_t length)
{
	ssize_t count = length ? TEMP_FAILURE_RETRY(recv(channel, into, length, MSG_WAITALL)) : 0;
	if (count != (ssize_t)length) {
		fputs("snug tracer: the plan did not arrive\n", stderr);
		_exit(STATUS_TRACER_FAILED);
	}
	return into;
}

static void *receive_array(size_t count, size_t size)
{
	return receive(xcalloc(count + 1, size), count * size);
}

void channel_open(const char *name, struct plan *plan)
{
	struct sockaddr_un address = { AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", name);
	channel = *name == '/' ? socket(AF_UNIX, SOCK_STREAM, 0) : (int)strtol(name, NULL, 10);
	if (channel < 0 || fcntl(channel, F_SETFD, FD_CLOEXEC) < 0 ||
	    (*name == '/' && connect(channel, (struct sockaddr *)&address, sizeof(address)) < 0)) {
		perror("snug tracer: cannot reach snug");
		_exit(STATUS_TRACER_FAILED);
	}

	const struct wire_plan *head = receive(&plan->head, sizeof(plan->head));
	plan->filter = receive_array(head->filter_length, sizeof(*plan->filter));
	plan->notes = receive_array(head->note_count, sizeof(*plan->notes));
	plan->known = receive_array(head->known_count, sizeof(*plan->known));
	AUTO(free) char *health = receive_array(head->health_length, 1);
	for (size_t at = 0; at < head->health_length; at += strlen(health + at) + 1)
		strv_add(&plan->health, health + at);
}

void channel_close(void)
{
	fd_close(&channel);
}

/* Gives how many bytes went with them. A security module may forbid it, and snug then says so. */
static size_t pass_files(char *message, const int *files, size_t count)
{
	union {
		struct cmsghdr head;
		char room[CMSG_SPACE(FILES_MAX * sizeof(int))];
	} control = { { CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	memcpy(CMSG_DATA(&control.head), files, count * sizeof(int));
	return sendmsg(channel,
		       &(struct msghdr){ .msg_iov = &(struct iovec){ message, 1 },
					 .msg_iovlen = 1,
					 .msg_control = &control,
					 .msg_controllen = CMSG_SPACE(count * sizeof(int)) },
		       MSG_NOSIGNAL) == 1;
}

void channel_send(struct wire_event event, const struct buf *text)
{
	channel_send_files(event, text, NULL, 0);
}

void channel_send_files(struct wire_event event, const struct buf *text, const int *files,
			size_t count)
{
	char message[sizeof(event) + WIRE_TEXT_LIMIT];
	size_t length = text ? text->length : 0;
	event.text_length = (uint32_t)(length < WIRE_TEXT_LIMIT ? length : WIRE_TEXT_LIMIT);
	memcpy(message, &event, sizeof(event));
	if (length)
		memcpy(message + sizeof(event), text->data, event.text_length);

	/* A handler's event must not land inside another. */
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	size_t sent = count ? pass_files(message, files, count) : 0;
	if (fd_write_all(channel, message + sent, sizeof(event) + event.text_length - sent) < 0)
		_exit(STATUS_TRACER_FAILED);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

void channel_report_unseen(const char *reason)
{
	static bool reported;
	AUTO(free) char *text = xasprintf("snug could not see every call: %s", reason);
	if (!reported)
		channel_send((struct wire_event){ WIRE_UNSEEN },
			     &(struct buf){ text, strlen(text) + 1 });
	reported = true;
}

void channel_fail(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *reason = xvasprintf(format, args);
	va_end(args);
	channel_send((struct wire_event){ WIRE_FAILED },
		     &(struct buf){ reason, strlen(reason) + 1 });
	_exit(STATUS_TRACER_FAILED);
}
