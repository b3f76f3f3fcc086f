/* Abilities: named families of syscalls of equal power. */
#pragma once

#include "base/error.h"

enum ability {
	BASIC,
	TIMERS,
	READ_FILES,
	CHANGE_FILES,
	XATTRS,
	WATCH_FILES,
	PROCESSES,
	THREADS,
	EVENT_LOOP,
	SCHEDULING,
	SET_IDS,
	LOCK_MEMORY,
	ASYNC_IO,
	SYSV_IPC,
	MESSAGE_QUEUES,
	SELF_SANDBOX,
	LOCAL_IPC,
	UNUSUAL,
	NETWORK,
	RAW_SOCKETS,
	MOUNTS,
	NAMESPACES,
	PTRACE,
	BPF,
	IO_URING,
	PERF,
	KEYRINGS,
	USERFAULTFD,
	MODULES,
	TERMINAL_INJECTION,
	NUMA,
	ADMIN,
	ABILITY_COUNT,
};

#define ABILITY_BIT(ability) (UINT64_C(1) << (ability))

struct ability_info {
	const char *name;
	const char *summary;
	const char *risk; /* set for a guarded ability, which observation never grants */
	uint64_t implies; /* abilities that come with this one */
	bool singly; /* its calls are unrelated, so seeing one grants no other */
	bool rare; /* unguarded, yet not among the everyday ones */
};

extern const struct ability_info abilities[ABILITY_COUNT];

static inline bool ability_guarded(enum ability ability)
{
	return abilities[ability].risk != NULL;
}

/* The unguarded ones, or with `everyday` those of them that are not rare. */
uint64_t abilities_unguarded(bool everyday);

/* An unknown name is -EINVAL, with a suggestion. */
MUST_CHECK int ability_find(const char *name, enum ability *out, struct error *err);
