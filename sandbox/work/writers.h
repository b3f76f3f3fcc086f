/* What a container's own processes show of their use of a disk. */
#pragma once

#include "sandbox/cgroup.h"

#include <sys/types.h>

/* Bytes that they have written to any disk and not taken back. A process can hide some. */
int64_t writers_written(const struct cgroup_place *places, const char *id);

struct held_files {
	int64_t bytes;
	bool listed; /* the processes could be seen at all */
	bool hidden; /* they may hold more, where it cannot be measured */
};

/* The files on `device` that have no name any more, but that they still keep. */
struct held_files writers_held(const struct cgroup_place *places, const char *id, dev_t device);
