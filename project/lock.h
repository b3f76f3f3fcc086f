/* snug.lock: the image that was recorded, and what each tool did on it. */
#pragma once

#include "profile/usage.h"

#define LOCK_FORMAT 1
#define LOCK_SIZE_LIMIT (64 * MIB)

struct locked_tool {
	char *name;
	struct usage usage;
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
};

void lock_free(struct lock *lock);
AUTO_POINTER(struct lock, lock_free)

/* A lock of a newer format is -ENOTSUP. */
MUST_CHECK int lock_parse(const char *text, size_t length, struct lock **out, struct error *err);

/* The same recording always gives the same text. */
RETURNS_NONNULL char *lock_to_text(const struct lock *lock);

/* NULL if the tool was not recorded or `lock` is NULL. */
const struct usage *lock_usage(const struct lock *lock, const char *tool);

/*
 * Adds a tool, leaving out the calls that show by chance. Where `previous` holds the same call on
 * the same image its stack is kept, since threads can reach a call in any order.
 */
void lock_add_tool(struct lock *lock, const char *name, const struct usage *usage,
		   const struct lock *previous);

/* The fields that a lock and snug's reports give for a sighting. */
struct json_object *sighting_to_json(const struct sighting *sighting);
