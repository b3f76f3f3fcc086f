/* The little that snug reads from, and tidies in, the host's cgroups. */
#pragma once

#include "base/error.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

enum cgroup_layout {
	CGROUP_V1,
	CGROUP_HYBRID,
	CGROUP_V2
};

enum cgroup_layout cgroup_layout(void);

/* Whether root can limit memory, swap, CPU and pids here; otherwise `err` says what is missing. */
MUST_CHECK int cgroup_check(struct error *err);

/* Where an engine puts a container: what stands around its id. A list ends with a zero row. */
struct cgroup_place {
	const char *before, *after;
};

/*
 * How often the memory limit of the container with this id has killed a process. Negative if its
 * cgroup is not to be seen: not yet or no longer there, or on another machine.
 */
int cgroup_oom_kills(const struct cgroup_place *places, const char *id);

/* Kills what is left in the top-level cgroup `name` and removes it from every hierarchy. */
int cgroup_remove(const char *name);
