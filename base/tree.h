/* Walking and removing a folder whose contents an untrusted program chose. No link is followed. */
#pragma once

#include "base/strv.h"

#include <fcntl.h>
#include <sys/stat.h>

#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* What `visit` returns to have a folder's contents visited too. */
#define TREE_ENTER 1

struct tree_entry {
	int dir; /* the open folder that holds it */
	const char *name;
	const struct tree_entry *parent; /* NULL for the top */
	int depth; /* 0 for the top */
	struct statx status;
};

/* A negative errno from any of the functions ends the walk. The visitor must bound the depth. */
struct tree_visitor {
	void *context;
	int (*visit)(const struct tree_entry *entry, void *context);
	/* Optional: after the contents of a folder that was entered. */
	int (*leave)(const struct tree_entry *entry, void *context);
	/* The entry could not be inspected or listed, for the errno `cause`. */
	int (*fail)(const struct tree_entry *entry, int cause, void *context);
	bool sorted; /* by name, which takes memory for every name in a folder */
};

/* Visits `name` beneath the open folder `dir`, and what the visitor enters. */
MUST_CHECK int tree_walk(int dir, const char *name, const struct tree_visitor *visitor);

/* Adds the names in one folder. */
MUST_CHECK int tree_list(int dir, const char *name, struct strv *out);

/* The entry's path beneath the top, which is itself ".". The caller frees it. */
RETURNS_NONNULL char *tree_path(const struct tree_entry *entry);

/*
 * Opens the folder that the first `count` parts name beneath `root`, or gives -1 and sets errno.
 * With `made`, missing folders are created with mode 0755 and passed to it; it too may fail so.
 */
int tree_descend(int root, const struct strv *parts, size_t count,
		 int (*made)(int dir, const char *name));

/* As openat(). The first takes `root` for "/", and the second follows no link and no mount. */
int tree_open_in_root(int root, const char *path, int flags);
int tree_open_beneath(int dir, const char *path, int flags);

/*
 * Removes `path` and all beneath it, whatever its depth and modes. Another filesystem is not
 * entered. Whatever changes the tree meanwhile can make this fail, but not reach outside it.
 * Returns 0, also when `path` does not exist, or a negative errno.
 */
int tree_remove(const char *path);
