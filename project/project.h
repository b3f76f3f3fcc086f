/* A project folder: the manifest, and the lock and profiles that snug writes beside it. */
#pragma once

#include "profile/policy.h"
#include "project/lock.h"
#include "project/manifest.h"

#define MANIFEST_NAME "snug.json"
#define LOCK_NAME "snug.lock"

struct project {
	char *dir;
	struct manifest *manifest;
	struct lock *lock; /* NULL before the first recording */
	int held; /* keeps other writers out, or -1 */
};

enum project_need {
	NEED_LOCK = 1 << 0, /* a missing lock is an error */
	NEED_WRITE = 1 << 1, /* -EBUSY while another snug is writing here */
};

MUST_CHECK int project_open(const char *dir, unsigned needs, struct project **out,
			    struct error *err);
void project_free(struct project *project);
AUTO_POINTER(struct project, project_free)

/* In all of these, a NULL `tool` stands for seccomp.json, which serves every tool. */

/* The input borrows from the project. */
struct policy_input project_policy_input(const struct project *project, const char *tool);

/* A tool that the lock lacks is -ENOENT. */
MUST_CHECK int project_policy(const struct project *project, const char *tool, struct policy *out,
			      struct error *err);

/* The text of that policy's profile, which the caller frees. */
MUST_CHECK int project_generate_profile(const struct project *project, const char *tool, char **out,
					struct error *err);

RETURNS_NONNULL char *project_profile_path(const struct project *project, const char *tool);

/*
 * Reads a profile from disk into *text, which the caller frees even on failure. A file that is not
 * what the lock and manifest generate is -ESTALE.
 */
MUST_CHECK int project_read_profile(const struct project *project, const char *tool, char **text,
				    struct error *err);

/* An image other than the lock's is -ESTALE. */
MUST_CHECK int project_check_image(const struct project *project, const char *identity,
				   const struct strv *layers, struct error *err);

/* Refuses a deny entry that would not hold for the tool, or with NULL for any. */
MUST_CHECK int project_check_deny(const struct project *project, const char *tool,
				  struct error *err);
