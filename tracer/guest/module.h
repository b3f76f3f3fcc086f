/* The files mapped into a task, and what their ELF tables say. All of it is untrusted. */
#pragma once

#include "base/buf.h"

#include <elf.h>

struct layout {
	uint64_t bias; /* an address in memory, less the same address in the file's own terms */
	uint64_t frame_index; /* where .eh_frame_hdr is in memory, or 0 */
};

struct module {
	const char *path; /* "" for anonymous memory */
	uint64_t start, end; /* of one executable mapping */
	uint64_t base; /* where the file's header is mapped */
	struct layout layout; /* read when the module is first found */
	bool found;
};

struct modules {
	pid_t tid;
	struct buf maps;
	struct module *items;
	size_t count;
};

void modules_read(pid_t tid, struct modules *out);
const struct module *modules_find(struct modules *modules, uint64_t address);
void modules_free(struct modules *modules);

/*
 * Names the functions that contain the given addresses, which are in the file's own terms; an
 * address of 0 is passed over. A name is set, for the caller to free, only where a symbol's
 * extent covers the address.
 */
void module_name_functions(const struct module *module, const uint64_t *addresses, size_t count,
			   char **names);

/* For a file without .eh_frame_hdr: the address of the unwinding record that covers `address`. */
bool module_find_frame(const struct module *module, uint64_t address, uint64_t *function,
		       uint64_t *record);

bool module_contains(const struct module *module, const char *text);
