#include "sandbox/guest_io.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/file.h"

/* Open to every user: the container's own folder above it is private. */
static int open_folder(const char *dir, struct error *err)
{
	AUTO(free) char *io = path_join(dir, "io");
	int fd = mkdir(io, 0755) < 0 || chmod(io, 0755) < 0 ? -1 : open(io, O_PATH | O_CLOEXEC);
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

static int open_fifo(int io, const char *name, mode_t mode, int access)
{
	if (mkfifoat(io, name, mode) < 0 || fchmodat(io, name, mode, 0) < 0)
		return -1;
	return openat(io, name, access | O_NONBLOCK | O_CLOEXEC);
}

int guest_io_fifos(const char *dir, int *in, int *out, struct error *err)
{
	AUTO(fd_close) int io = open_folder(dir, err);
	TRY(io);
	/* For writing alone, it could not be opened before it has a reader. */
	if ((*in = open_fifo(io, "in", 0644, O_RDWR)) < 0 ||
	    (*out = open_fifo(io, "out", 0622, O_RDONLY)) < 0)
		return error_errno(err, "cannot create FIFOs in %s", dir);
	return 0;
}
