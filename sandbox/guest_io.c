#include "sandbox/guest_io.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "sandbox/launcher_wire.h"

/* Open to every user: the container's own folder above it is private. */
static int open_folder(const char *dir, struct error *err)
{
	AUTO(free) char *io = path_join(dir, "io");
	int fd = (mkdir(io, 0755) < 0 && errno != EEXIST) || chmod(io, 0755) < 0
			 ? -1
			 : open(io, O_PATH | O_CLOEXEC);
	return fd < 0 ? error_errno(err, "cannot create %s", io) : fd;
}

int guest_io_listen(const char *dir, int *listener, struct error *err)
{
	AUTO(fd_close) int io = open_folder(dir, err);
	TRY(io);
	/* Reached through a descriptor, since a socket's path holds only 107 bytes. */
	struct sockaddr_un address = { AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/channel", io);
	*listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (*listener < 0 || bind(*listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    chmod(address.sun_path, 0666) < 0 || listen(*listener, 1) < 0)
		return error_errno(err, "cannot listen in %s", dir);
	return 0;
}

static bool make_fifo(int io, const char *name, mode_t mode)
{
	return mkfifoat(io, name, mode) == 0 && fchmodat(io, name, mode, 0) == 0;
}

static int open_outlet(int io, const char *name)
{
	return make_fifo(io, name, 0622) ? openat(io, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
}

int guest_io_fifos(const char *dir, int *news, int *out, struct error *err)
{
	AUTO(fd_close) int io = open_folder(dir, err);
	TRY(io);
	if (!make_fifo(io, LAUNCHER_GATE, 0644) || (*news = open_outlet(io, LAUNCHER_NEWS)) < 0 ||
	    (*out = open_outlet(io, LAUNCHER_OUT)) < 0)
		return error_errno(err, "cannot create FIFOs in %s", dir);
	return 0;
}

int guest_io_open_gate(const char *dir, int *gate, struct error *err)
{
	AUTO(free) char *path = path_join(dir, "io/" LAUNCHER_GATE);
	/* For writing alone, it could not be opened before it has a reader. */
	*gate = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return *gate < 0 ? error_errno(err, "%s", path) : 0;
}

int guest_io_seal(int fifo, struct error *err)
{
	return fchmod(fifo, 0) < 0 ? error_errno(err, "cannot seal a FIFO") : 0;
}

ssize_t guest_io_receive(struct buf *into, int channel, int files[GUEST_FILES])
{
	if (into->length)
		return buf_read(into, channel);
	char byte;
	union {
		struct cmsghdr head;
		char room[CMSG_SPACE(GUEST_FILES * sizeof(int))];
	} control;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t count = TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC));
	if (count <= 0)
		return count < 0 ? -errno : 0;
	buf_add(into, &byte, 1);
	const struct cmsghdr *head = CMSG_FIRSTHDR(&message);
	if (head && head->cmsg_type == SCM_RIGHTS)
		memcpy(files, CMSG_DATA(head), head->cmsg_len - CMSG_LEN(0));
	return 1;
}
