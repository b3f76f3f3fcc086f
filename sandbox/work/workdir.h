/* Work directories that keep state between calls. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct folder_identity {
	uint64_t device, inode;
};

/* Shared, in memory, by all the calls that use one folder. See disk_limit.h. */
struct work_ledger {
	_Atomic int64_t claimed; /* bytes, ever */
	_Atomic int64_t calls; /* that can write now; too high after a keeper was killed */
};

/* A work directory that outlives single containers. Zero is none. */
struct workdir {
	char *path;
	int fd; /* held open, so that no rename or link can change which folder it is */
	struct folder_identity identity;
	struct work_ledger *ledger;
	struct private_folder *private; /* around it, if it is not the user's */
	struct owners *owners; /* if snug is root */
};

struct workdir_choice {
	const char *path; /* NULL for a private folder */
	const char *project_dir;
	bool adopt; /* root may give the user's files to the sandbox's user */
	bool watch; /* it will be refreshed often */
};

/* Makes a folder ready to be mounted at /work. `out` needs releasing even on failure. */
MUST_CHECK int workdir_open(struct workdir_choice choice, struct workdir *out, struct error *err);

/* Before each further call: checks it, and lets the sandbox write what root has added. */
MUST_CHECK int workdir_refresh(const struct workdir *work, struct error *err);

#define WORKDIR_MOVED "was moved or replaced after snug had opened it; start snug again"

/* Fails once its path no longer leads to it. */
MUST_CHECK int workdir_check(const struct workdir *work, struct error *err);

/* Gives it mode 0700 again, whatever a tool made of it. */
void workdir_protect(const struct workdir *work);

/* The same by its path, if that still leads to it. */
void workdir_protect_path(const char *path, struct folder_identity identity);

/* Removes a private folder. */
void workdir_release(struct workdir *work);
AUTO_VALUE(struct workdir, workdir_release)
