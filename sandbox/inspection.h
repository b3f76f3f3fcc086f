/* What an engine says it will start, read before anything runs. */
#pragma once

#include "profile/seccomp/filter.h"
#include "sandbox/sandbox.h"

struct inspection {
	bool privileged;
	bool no_new_privileges;
	struct strv shared; /* namespaces that are not its own, such as "pid=host" */
	struct strv devices;
	struct mounts mounts; /* from the host: binds and volumes, without snug's own */
	struct strv env;
	struct strv caps; /* the bounding set */
	char *seccomp; /* a profile's text, SECCOMP_NONE, or NULL for Docker's built-in one */
	int64_t memory, memory_and_swap, pids; /* 0 or less for no limit */
	double cpus;
};

void inspection_free(struct inspection *inspection);
AUTO_VALUE(struct inspection, inspection_free)

/* Adds a mount unless it is one of snug's own. */
void inspection_add_mount(struct inspection *inspection, const char *source, const char *target,
			  const char *kind);

/* The filter that the container will run under, or would with `profile` if that is not NULL. */
MUST_CHECK int inspection_filter(const struct inspection *inspection, struct engine *engine,
				 const char *profile, struct filter **out, struct error *err);
