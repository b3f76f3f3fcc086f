/* What snug knows about each syscall: one row a call, for every ABI that has it. */
#pragma once

#include "profile/syscalls/abi.h"
#include "profile/syscalls/ability.h"

/* From here up, a call has the same number on every ABI. */
#define FIRST_SHARED_NUMBER 424

#define SYSCALL_ROWS_MAX 512

enum syscall_trait {
	/* Who makes the call between the loading of the filter and the workload's start: */
	START = 1 << 0, /* every runc, which fails without it */
	START_NEWER = 1 << 1, /* runc from 1.2.8 or from 1.5 on, which fails without it */
	START_SOMETIMES = 1 << 2, /* runc or its Go runtime, depending on timing */
	START_BARE = 1 << 3, /* runc without no-new-privileges */
	START_BARE_CRUN = 1 << 4, /* crun without no-new-privileges */
	START_INIT = 1 << 5, /* the init process of `docker run --init` */
	START_SOME_INITS = 1 << 6, /* tini or catatonit, depending on how it was built */

	BASELINE = 1 << 7, /* harmless, and missed by traces by chance: always allowed */
	BY_CHANCE = 1 << 8, /* seen or not by timing alone, so the lock leaves it out */
	LOOK_UP = 1 << 9, /* guarded, but libraries merely try it and carry on */
	IN_DOCKER = 1 << 10, /* guarded, yet Docker's default allows it */

	SAY_ENOSYS = 1 << 11, /* callers fall back only on ENOSYS */
	SAY_ENOTSUP = 1 << 12, /* callers take ENOTSUP for a filesystem without the feature */

	ALSO_WRITES = 1 << 13, /* creates or changes a file, though its family is another */
};

#define START_ANY (START | START_NEWER | START_SOMETIMES)

struct syscall {
	const char *name;
	enum ability ability;
	unsigned traits;
	const char *reason; /* what it is for, to follow the name in a sentence */

	const char *older; /* what callers fall back to */
	const char *newer; /* what stands in for it where an ABI lacks it */
	uint32_t number; /* only for calls that libseccomp 2.5.4 does not know */
};

/* Sorted by name. */
extern const struct syscall syscalls[];
extern const size_t syscall_count;

/* NULL for an unknown name, or for NULL. */
const struct syscall *syscall_find(const char *name);

/* As above, but an unknown name is -EINVAL, with a suggestion. */
MUST_CHECK int syscall_lookup(const char *name, const struct syscall **out, struct error *err);

/* Whether the name is a syscall on any architecture, including those that snug does not run on. */
bool syscall_exists(const char *name);

bool syscall_on(const struct syscall *call, enum abi abi);

/* Whether `twin` exists on 32-bit ABIs alone, and can do the work of `call` there. */
bool syscall_is_twin(const struct syscall *twin, const struct syscall *call);

/* The errno with which a generated profile refuses the call. */
int syscall_denial(const struct syscall *call);

/* Whether Docker's default profile allows it, for some arguments, with no capabilities. */
bool syscall_in_docker_default(const struct syscall *call);

static inline size_t syscall_row(const struct syscall *call)
{
	return (size_t)(call - syscalls);
}
