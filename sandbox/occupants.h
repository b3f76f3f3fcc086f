/*
 * The processes of a call, watched from the host. An engine takes up to 100 ms to report an exit,
 * and this tells within microseconds that nothing in the container can run any more.
 */
#pragma once

#include "sandbox/cgroup.h"

#define OCCUPANTS_DESCRIPTORS 4

/* Zero where the host does not show them; then only the engine can tell. */
struct occupants {
	bool known;
	bool leaving; /* the first process has begun to exit */
	int first, first_status; /* its folder in /proc, and "stat" there */
	int task_count, oom_kills;
};

/* The container's first process must be running. */
void occupants_meet(struct occupants *out, const struct cgroup_place *places, const char *id);

bool occupants_leaving(struct occupants *occupants);

/* Kills them all. Returns whether they are known to be gone, within `patience` seconds. */
bool occupants_end(struct occupants *occupants, double patience);

void occupants_free(struct occupants *occupants);
