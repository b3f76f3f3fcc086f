/* The files mapped into a task, and where their code is. All of it is untrusted. */
#pragma once

#include "base/buf.h"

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
