/*
 * All that reach needs of one file, as one flat block that can be piped and cached. For an ELF
 * file it is a graph: a node is a function, and an edge is something that it does or leads to.
 */
#pragma once

#include "base/buf.h"

#include <libelf.h>

/* Its edges hold whenever the file is loaded. */
#define ROOT_NODE 0

#define SHELL_PATH "/bin/sh"

enum outline_trait {
	OUTLINE_CODE = 1 << 0, /* machine code for this processor */
	OUTLINE_COMPAT = 1 << 1, /* 32-bit code */
	OUTLINE_SCRIPT = 1 << 2,
	OUTLINE_LOADS = 1 << 3, /* it can load modules */
	OUTLINE_FOREIGN_CALLS = 1 << 4, /* it lets a script call any function */
	OUTLINE_PYTHON = 1 << 5, /* it is the interpreter, which works out where its modules are */
	OUTLINE_LIBC = 1 << 6,
	OUTLINE_LOADER = 1 << 7, /* it finds parts of libc by name, with no dlsym() */
	OUTLINE_HAS_LITTER = 1 << 8, /* code that nothing is seen to lead to is known to be dead */
};

enum edge_kind {
	EDGE_NODE,
	EDGE_CALL, /* the syscall `number`, with any argument */
	EDGE_CALL_WITH, /* the same, with `value` as its deciding argument */
	EDGE_UNBOUNDED, /* a syscall whose number is not known */
	EDGE_SHELL, /* it starts SHELL_PATH, as system() does */
	/* From here on, `value` is a text. */
	EDGE_IMPORT,
	EDGE_NUMBERED_IMPORT, /* syscall(), whose numbers are edges of their own */
	EDGE_LOOKUP, /* a name that may be given to dlsym() */
	EDGE_NEEDED,
	EDGE_LIBRARY, /* a name, path or pattern that may be given to dlopen() */
	EDGE_FOLDER, /* one that may hold modules */
	EDGE_KINDS
};

#define EDGE_NUMBER_BITS 28

/* The `number` of an edge that names a symbol is the name's SYMBOL_HASH(). */
struct edge {
	uint32_t kind : 4, number : EDGE_NUMBER_BITS;
	uint32_t value;
};

/* Its edges end where those of the next node begin. */
struct node {
	uint32_t first_edge, name;
	uint64_t address;
};

struct export
{
	uint32_t name, hash, node;
	uint32_t takes_number; /* it makes whichever syscall its caller asks for */
};

/* A text is given as its offset, and 0 is the empty one. */
struct outline_head {
	uint64_t checksum; /* of all that follows */
	uint32_t traits, entry;
	uint32_t node_count, edge_count, export_count, text_length;
	uint32_t soname, rpath, runpath;
	uint32_t interpreter, argument; /* the loader, or a script's first line */
	uint32_t problem; /* why the file could not be read */
};

/* Points into its block. */
struct outline {
	const struct outline_head *head;
	const struct node *nodes;
	const struct edge *edges;
	const struct export *exports;
	const char *texts;
};

#define SYMBOL_HASH(name) (elf_gnu_hash(name) & ((1U << EDGE_NUMBER_BITS) - 1))

/* False unless the block is whole and every index in it is in range. */
bool outline_open(const struct buf *block, struct outline *out);

static inline const struct edge *outline_edges_end(const struct outline *outline, uint32_t node)
{
	return outline->edges + (node + 1 < outline->head->node_count
					 ? outline->nodes[node + 1].first_edge
					 : outline->head->edge_count);
}

/* Declares `edge` and runs over a node's edges. */
#define OUTLINE_EACH(edge, outline, node)                                                      \
	for (const struct edge *(edge) = (outline)->edges + (outline)->nodes[node].first_edge, \
			       *edge##_end = outline_edges_end(outline, node);                 \
	     (edge) < edge##_end; (edge)++)

/* An outline in the making. Edges come in any order. */
struct draft {
	struct outline_head head;
	struct node *nodes;
	struct export *exports;
	struct draft_edge *edges;
	struct buf texts;
	uint32_t *recent; /* offsets of texts by their hash, so that most repeats share one */
};

/* One with only its root node. */
struct draft draft_new(void);
uint32_t draft_text(struct draft *draft, const char *text);
void draft_edge(struct draft *draft, uint32_t from, struct edge edge);

/* Appends the block. Code that no export, entry or pointer is seen to lead to joins the root. */
void draft_finish(struct draft *draft, struct buf *block);

void draft_free(struct draft *draft);
AUTO_VALUE(struct draft, draft_free)

/* Appends the block of a file with this content, which may be hostile. */
void outline_make(const struct buf *content, struct buf *block);

/* Appends the block of a file that could not be read. */
void outline_of_problem(const char *problem, struct buf *block);
