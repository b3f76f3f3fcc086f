/* What the generator works from: what was seen, and what people allowed or denied. */
#pragma once

#include "profile/reach/reach.h"
#include "profile/seccomp/hazard.h"

/* One `allow` or `deny` entry. */
struct access_entry {
	uint64_t abilities; /* ABILITY_BITs */
	struct strv syscalls;
	struct strv tools; /* empty for all */
	char *reason;
	/* With any, its one syscall is granted for these values of the deciding argument. */
	uint32_t *values;
	size_t value_count;
};

struct access_list {
	struct access_entry *items;
	size_t count;
};

/* The entry must name one call that takes single values. The error starts with no key. */
MUST_CHECK int access_entry_add_value(struct access_entry *entry, const char *text,
				      struct error *err);

/* Adds an entry, for all tools, for an ability, a syscall or a SYSCALL=VALUE. */
MUST_CHECK int access_list_add_name(struct access_list *list, const char *name, struct error *err);

void access_list_free(struct access_list *list);
AUTO_VALUE(struct access_list, access_list_free)

/* How much a workload gets beyond what it was seen to do. */
enum breadth {
	BREADTH_SHOWN, /* the abilities that it showed, as far as its code reaches */
	BREADTH_REACH, /* all that its programs reach */
	BREADTH_OPEN, /* it may start any program, so every everyday ability */
};

struct policy_input {
	enum abi abi;
	bool exact;
	unsigned start; /* START_* traits beyond START_ANY that this way of starting needs */
	const char *tool; /* selects the entries; NULL takes only those for all tools */
	const struct usage *usage; /* may be NULL */
	struct access_list allow, deny; /* borrowed */
	enum breadth breadth;
	const struct reach *reach; /* NULL if it is not known, which leaves it unbounded */
};

bool access_entry_applies(const struct access_entry *entry, const char *tool);

/* Whether any entry is limited to tools among which this one is. */
bool access_list_singles_out(const struct access_list *list, const char *tool);

/* The entry that names this call or, with `ability`, its family; NULL if there is none. */
const struct access_entry *access_list_find(const struct access_list *list, const char *tool,
					    const struct syscall *call, enum ability ability);

/* `set` and all that its abilities imply. */
uint64_t abilities_implied(uint64_t set);

/* Whether the allow entries, taken together, grant a hazard. */
bool policy_input_accepts(const struct policy_input *input, const struct hazard *hazard);

/* Whether a deny entry covers the call: by its name, its ability or its 64-bit twin. */
bool policy_input_denies(const struct policy_input *input, const struct syscall *call);

/* Every profile lets a file be opened for writing, since runc does that. So mounts decide this. */
enum writable {
	WRITABLE_WORK, /* and /tmp and /dev/shm: it changes files, starts programs or is not
			  recorded */
	WRITABLE_SCRATCH, /* /tmp and /dev/shm, which end with the container */
	WRITABLE_NOTHING, /* change-files is denied */
};

enum writable policy_input_writable(const struct policy_input *input);
