/* The addresses that a file's data holds: by its relocations, or as they stand if it cannot move.
 */
#include "profile/reach/code/object.h"

#define TAG_RELR_SIZE 35
#define TAG_RELR 36

#define WORD sizeof(uint64_t)

/* The two processors' numbers do not overlap. */
static bool fills_slot(uint64_t type)
{
	return type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT ||
	       type == R_AARCH64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT;
}

static void each_relocation(const struct object *object, uint64_t table, uint64_t size,
			    pointer_fn *visit, void *context)
{
	uint64_t symbols = object_tag(object, DT_SYMTAB);
	Elf64_Rela entry;
	for (uint64_t at = table;
	     at - table < size && object_read(object, at, &entry, sizeof(entry));
	     at += sizeof(entry)) {
		struct pointer pointer = { entry.r_offset, (uint64_t)entry.r_addend };
		Elf64_Sym symbol;
		if (ELF64_R_SYM(entry.r_info) &&
		    object_read(object, symbols + ELF64_R_SYM(entry.r_info) * sizeof(symbol),
				&symbol, sizeof(symbol))) {
			unsigned type = ELF64_ST_TYPE(symbol.st_info);
			if (type == STT_OBJECT || type == STT_TLS)
				continue;
			if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL)
				pointer.target += symbol.st_value;
			else
				pointer.symbol = object_name(object, symbol.st_name);
			pointer.is_slot = pointer.symbol && fills_slot(ELF64_R_TYPE(entry.r_info));
		}
		visit(&pointer, context);
	}
}

static void visit_word(const struct object *object, uint64_t at, pointer_fn *visit, void *context)
{
	struct pointer pointer = { at };
	if (object_read(object, at, &pointer.target, WORD))
		visit(&pointer, context);
}

/* An even entry is an address. An odd one has a bit for each of the 63 words that come next. */
static void each_packed(const struct object *object, pointer_fn *visit, void *context)
{
	uint64_t table = object_tag(object, TAG_RELR), size = object_tag(object, TAG_RELR_SIZE);
	uint64_t entry, next = 0;
	for (uint64_t at = table; at - table < size && object_read(object, at, &entry, WORD);
	     at += WORD) {
		if (!(entry & 1))
			visit_word(object, entry, visit, context);
		for (unsigned bit = 1; (entry & 1) && bit < 64; bit++)
			if (entry >> bit & 1)
				visit_word(object, next + (bit - 1) * WORD, visit, context);
		next = entry & 1 ? next + 63 * WORD : entry + WORD;
	}
}

/* Where words look like addresses, but no program follows them. */
static uint64_t skip_tables(const struct object *object, uint64_t at)
{
	const struct range tables[] = {
		object->go_table,
		{ object_tag(object, DT_SYMTAB),
		  object_tag(object, DT_SYMTAB) + object->symbol_count * sizeof(Elf64_Sym) },
	};
	for (size_t i = 0; i < COUNT(tables) + object->code_count; i++) {
		struct range range =
			i < COUNT(tables) ? tables[i] : object->code[i - COUNT(tables)];
		if (at >= range.start && at < range.end)
			return (range.end - 1) / WORD * WORD;
	}
	return 0;
}

static void each_word(const struct object *object, const Elf64_Phdr *segment, pointer_fn *visit,
		      void *context)
{
	for (uint64_t at = (segment->p_vaddr + WORD - 1) / WORD * WORD;
	     at + WORD <= segment->p_vaddr + segment->p_filesz; at += WORD) {
		struct pointer pointer = { at };
		if (!object_read(object, at, &pointer.target, WORD) ||
		    !object_segment(object, pointer.target))
			continue;
		uint64_t last = skip_tables(object, at);
		if (last)
			at = last;
		else
			visit(&pointer, context);
	}
}

void object_each_pointer(const struct object *object, pointer_fn *visit, void *context)
{
	each_relocation(object, object_tag(object, DT_RELA), object_tag(object, DT_RELASZ), visit,
			context);
	each_relocation(object, object_tag(object, DT_JMPREL), object_tag(object, DT_PLTRELSZ),
			visit, context);
	each_packed(object, visit, context);
	visit(&(struct pointer){ .target = object_tag(object, DT_INIT) }, context);
	visit(&(struct pointer){ .target = object_tag(object, DT_FINI) }, context);
	for (size_t i = 0; object->header->e_type == ET_EXEC && i < object->segment_count; i++)
		if (object->segments[i].p_type == PT_LOAD)
			each_word(object, &object->segments[i], visit, context);
}
