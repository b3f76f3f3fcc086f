/* A temporary folder that is removed when snug ends, even by SIGKILL. */
#pragma once

#include "sandbox/lease.h"

struct private_folder {
	char *path;
	struct lease lease;
	pid_t janitor; /* removes it if `line` closes */
	int line;
};

/* `*out` needs removing even on failure. */
MUST_CHECK int private_folder_create(struct private_folder **out, struct error *err);

/* NULL is allowed. */
void private_folder_remove(struct private_folder *folder);
