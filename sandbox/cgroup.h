/* The little that snug reads from, and tidies in, the host's cgroups. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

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

enum cgroup_file {
	CGROUP_OOM_KILLS,
	CGROUP_TASK_COUNT,
	CGROUP_CPU_TIME,
	CGROUP_PROCESSES,
	CGROUP_THREADS,
};

/*
 * Opens a file of the container with this id. -1 if its cgroup is not to be seen: not yet or no
 * longer there, or on another machine.
 */
int cgroup_open(const struct cgroup_place *places, const char *id, enum cgroup_file file);

/* Reads such a file's number afresh; -1 if that fails. */
int64_t cgroup_read(int fd, enum cgroup_file file);

/* Both in one. */
int64_t cgroup_number(const struct cgroup_place *places, const char *id, enum cgroup_file file);

/* Adds the ids that CGROUP_PROCESSES or CGROUP_THREADS lists; false if it cannot be seen. */
bool cgroup_list(const struct cgroup_place *places, const char *id, enum cgroup_file file,
		 struct strv *out);

/* Kills what is left in the top-level cgroup `name` and removes it from every hierarchy. */
int cgroup_remove(const char *name);
