/* snug.lock: the image that was recorded, and what each tool did on it. */
#pragma once

#include "profile/reach/reach.h"

#define LOCK_FORMAT 2
#define LOCK_SIZE_LIMIT (64 * MIB)

/* What the recording of one tool found. */
struct recorded_tool {
	struct usage usage;
	bool starts_programs; /* a child of it tried to */
	struct reach reach;
};

struct locked_tool {
	char *name;
	struct usage usage;
	bool starts_programs;
	struct strv programs; /* the manifest's list, sorted */
	const struct reach *reach; /* NULL in an exact lock, and in one of format 1 */
	struct reach *own_reach; /* the same, unless another tool holds it */
};

struct lock {
	char *reference; /* the manifest's image, as written */
	char *identity; /* a digest of the layers and execution config; equal in every store */
	char *platform;
	struct strv layers, digests;
	enum abi abi;
	bool exact;
	struct locked_tool *tools;
	size_t tool_count;
	bool lacks_reach; /* it is of format 1 */
};

void lock_free(struct lock *lock);
AUTO_POINTER(struct lock, lock_free)

/* A lock of a newer format is -ENOTSUP. */
MUST_CHECK int lock_parse(const char *text, size_t length, struct lock **out, struct error *err);

/* The same recording always gives the same text. */
RETURNS_NONNULL char *lock_to_text(const struct lock *lock);

/* NULL if the tool was not recorded or `lock` is NULL. */
const struct locked_tool *lock_tool(const struct lock *lock, const char *tool);
const struct usage *lock_usage(const struct lock *lock, const char *tool);

/*
 * Adds a tool, leaving out the calls that show by chance. Where `previous` holds the same call on
 * the same image its stack is kept, since threads can reach a call in any order.
 */
void lock_add_tool(struct lock *lock, const char *name, const struct strv *programs,
		   const struct recorded_tool *recorded, const struct lock *previous);

/* The fields that a lock and snug's reports give for a sighting. */
struct json_object *sighting_to_json(const struct sighting *sighting);

/* And for a call in a reach. */
struct json_object *reached_to_json(const struct sighting *reached);
