/* From an ELF file to its outline. */
#pragma once

#include "profile/reach/code/sources.h"
#include "profile/reach/outline.h"

void graph_draw(const struct buf *content, struct draft *draft);

/* The rest is for the files of this folder. */
struct graph {
	struct draft *draft;
	const struct object *object;
	const struct listing *listing;
	struct tracker *tracker;
	bool looks_up_any; /* it gives dlsym() names that are not constants */
};

/* The node of the function that holds an address of code. */
static inline uint32_t graph_node(const struct graph *graph, uint64_t address)
{
	return (uint32_t)listing_function(graph->listing, address) + 1;
}

/* Appends where one argument of each call of an import comes from. */
void graph_import_sources(struct graph *graph, const char *name, unsigned argument,
			  struct sources *out);

/* Adds the syscalls that it makes itself, or through syscall(), ioctl() and prctl(). */
void graph_add_calls(struct graph *graph);

/* Adds the symbols, libraries and folders that it names in its strings. */
void graph_add_names(struct graph *graph);
