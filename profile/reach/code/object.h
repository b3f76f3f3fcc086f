/* An ELF file as the loader sees it. Section headers only add detail, since they can be cut off. */
#pragma once

#include "base/buf.h"

#include <libelf.h>

/* No name or path that is taken from a file is longer. */
#define TEXT_MAX 4096

struct range {
	uint64_t start, end;
};

struct object {
	Elf *elf;
	const struct buf *content;
	const Elf64_Ehdr *header;
	const Elf64_Phdr *segments;
	size_t segment_count;
	const Elf64_Dyn *dynamic;
	size_t dynamic_count;
	const Elf64_Sym *symbols; /* the dynamic ones */
	size_t symbol_count;
	uint64_t strings;
	struct range *code; /* sorted, and apart */
	size_t code_count;
	struct range slots; /* the global offset table, where only code that names a word uses it */
	struct range go_table; /* empty unless it is a Go program */
};

/* Gives NULL, or what is wrong with the file. `out` needs object_free() even then. */
const char *object_open(const struct buf *content, struct object *out);
void object_free(struct object *object);
AUTO_VALUE(struct object, object_free)

/* The loaded segment whose part of the file holds this address, or NULL. */
const Elf64_Phdr *object_segment(const struct object *object, uint64_t address);

/* What is loaded from this address on, and its length. NULL if nothing is. */
const char *object_bytes(const struct object *object, uint64_t address, size_t *length);

/* Copies out what is loaded at this address. */
bool object_read(const struct object *object, uint64_t address, void *into, size_t length);

/* The string there, or NULL if none ends within TEXT_MAX bytes. */
const char *object_text(const struct object *object, uint64_t address);

/* The value of a tag of the dynamic section, or 0. */
uint64_t object_tag(const struct object *object, int64_t tag);

/* A string of the dynamic section, or "". */
RETURNS_NONNULL const char *object_name(const struct object *object, uint64_t offset);

const char *object_interpreter(const struct object *object);

/* Every function that the symbols, the unwinding index or Go's table list. `name` may be NULL. */
typedef void function_fn(uint64_t address, const char *name, void *context);
void object_each_function(const struct object *object, function_fn *visit, void *context);

/* A word that the loader fills in, or that holds an address from the start. */
struct pointer {
	uint64_t at, target;
	const char *symbol; /* if set, it stands for `target` */
	bool is_slot; /* only code that names `at` uses it */
};

typedef void pointer_fn(const struct pointer *pointer, void *context);
void object_each_pointer(const struct object *object, pointer_fn *visit, void *context);
