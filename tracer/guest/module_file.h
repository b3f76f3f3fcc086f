/* What a mapped file says on disk: its symbols and unwinding records. All of it is untrusted. */
#pragma once

#include "tracer/guest/module.h"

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
