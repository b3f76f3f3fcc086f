/* The files that one program can have in its memory, found as its loader would find them. */
#pragma once

#include "profile/reach/reach.h"
#include "profile/reach/store.h"
#include "profile/reach/view.h"

/* What the file's role makes reachable, beyond its root node. */
enum member_role {
	MEMBER_LOADER = 1 << 0, /* its entry */
	MEMBER_MODULE = 1 << 1, /* and every export */
	MEMBER_PROGRAM = 1 << 2, /* and all the rest */
};

/* A node of a member. */
struct step {
	uint32_t member, node;
};

struct member {
	char *path;
	struct stored *stored;
	const struct outline *outline; /* set by closure_settle() */
	unsigned roles;
	bool loaded; /* for certain, and not just on demand */
	struct step cause; /* what brought it in */
	size_t rank; /* its place among the files that were seen to be mapped, from 1; else 0 */
	bool mapped_for_another; /* one that was mapped before it needs it */
};

struct closure {
	struct store *store;
	const struct view *view;
	const char *name; /* the program's */
	struct reach *reach; /* gets the causes */
	struct member *members; /* the program is the first */
	size_t count, settled;
	uint64_t size;
	struct strv library_folders; /* the true paths of those that the loader searches unasked */
	const struct outline *index; /* ld.so.cache, or NULL */
	struct strv aliases; /* the program's true path, and all that it was started as */
	struct strv searched; /* the folders and names that modules were looked for by */
	bool starts_shell;
};

MUST_CHECK int closure_init(struct closure *closure, struct error *err);
void closure_free(struct closure *closure);
AUTO_VALUE(struct closure, closure_free)

/* Adds a file like `like`, or adds to its roles. Gives 1 if it is a member now, and else 0. */
MUST_CHECK int closure_add(struct closure *closure, const char *path, struct member like,
			   struct error *err);

/* The same for a library that the member of `like.cause` names. */
MUST_CHECK int closure_add_library(struct closure *closure, const char *name, struct member like,
				   struct error *err);

/* Waits for every member's outline, and adds all that they need. */
MUST_CHECK int closure_settle(struct closure *closure, struct error *err);

/* Adds the modules that an EDGE_LIBRARY or EDGE_FOLDER of this node may lead to. */
MUST_CHECK int closure_add_named_modules(struct closure *closure, struct step at,
					 const struct edge *edge, struct error *err);

/* Adds those that a settled member is known to have. */
MUST_CHECK int closure_add_known_modules(struct closure *closure, uint32_t member,
					 struct error *err);
