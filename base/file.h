/* Whole files and folders. Errors name the path. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Closes *fd unless it is negative, and sets it to -1. */
void fd_close(int *fd);
AUTO_VALUE(int, fd_close)

/* Both return 0 or a negative errno; more than `limit` bytes is -EFBIG. */
MUST_CHECK int fd_read_all(int fd, size_t limit, struct buf *out);
MUST_CHECK int fd_write_all(int fd, const void *data, size_t length);

/* Whether programs that are started from now on inherit it. */
void fd_pass_on(int fd, bool inherited);

/* Raises the limit on open descriptors as far as it goes, and gives it. */
size_t fd_raise_limit(void);

/* Closes every descriptor above stderr but those listed. */
void fd_close_others(const int *keep, size_t count);

/* Appends the file to `out`. More than `limit` bytes is -EFBIG. */
MUST_CHECK int file_read(const char *path, size_t limit, struct buf *out, struct error *err);

/* Writes a new file with exactly `mode`, in a private folder where atomicity does not matter. */
MUST_CHECK int file_create(const char *path, const void *data, size_t length, mode_t mode,
			   struct error *err);

/* A file's next content, safely on disk but not yet in its place. */
struct staged_file {
	int fd;
	char *path;
	char *temporary; /* names the new content, and once that is in place the old; or NULL */
	bool replaces;
};

/* A replaced file keeps its mode and owner. A link at `path` is refused. */
MUST_CHECK int file_stage(const char *path, const void *data, size_t length,
			  struct staged_file *out, struct error *err);

/* Moves them all into place. If one cannot be moved, those before it are put back. */
MUST_CHECK int files_commit(struct staged_file *files, size_t count, struct error *err);

/* -ELOOP if `path` itself is a link, which may have come with a checkout. */
MUST_CHECK int file_refuse_link(const char *path, struct error *err);

/* Releases a staged file, dropping the content if it was not committed. Zero is allowed. */
void file_discard(struct staged_file *file);
AUTO_VALUE(struct staged_file, file_discard)

/* Removes what a killed writer staged in `dir` for the files that match the pattern `names`. */
void file_sweep(const char *dir, const char *names);

/* Stages and commits: a reader sees the old content or the new, never a part. */
MUST_CHECK int file_replace(const char *path, const void *data, size_t length, struct error *err);

MUST_CHECK int file_make_dirs(const char *path, mode_t mode, struct error *err);

/* `name` beneath `dir`, or `name` itself if that is absolute or `dir` is ".". */
RETURNS_NONNULL char *path_join(const char *dir, const char *name);

/* The part of `path` after its last slash. */
RETURNS_NONNULL const char *path_base(const char *path);
