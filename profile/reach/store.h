/* The outlines of files: from memory, from the cache, or from readers that work side by side. */
#pragma once

#include "base/error.h"
#include "profile/reach/outline.h"

#include <poll.h>
#include <sys/stat.h>

struct stored;

/* Waits for one of `fds`. Whoever has other work in flight tends that meanwhile. */
struct waiter {
	int (*wait)(void *context, struct pollfd *fds, size_t count, struct error *err);
	void *context;
};

/* `waiter` may be zero. */
RETURNS_NONNULL struct store *store_new(struct waiter waiter);
void store_free(struct store *store);

/* The entry of a file that is known to be this processor's code and need not be opened, or NULL. */
struct stored *store_known_code(struct store *store, const struct stat *file);

/* Starts on an open file. The entry belongs to the store. */
MUST_CHECK int store_request(struct store *store, int fd, struct stored **out, struct error *err);

/* A file that could not be read has an outline too, with its problem. */
MUST_CHECK int store_await(struct store *store, struct stored *stored, const struct outline **out,
			   struct error *err);
