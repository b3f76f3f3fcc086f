/* Where functions begin, by each table that survives in a file. */
#include "profile/reach/code/object.h"

#include <string.h>

/* Version 1, then a 4-byte pointer, a 4-byte count and a table of 4-byte offsets. */
#define USUAL_FRAME_INDEX 0x3b031b01
/* Where the record that frames share has its augmentation string. */
#define FRAME_OPTIONS 9

#define GO_1_16 0xfffffffa
#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1
#define GO_MODULE_TEXT (22 * sizeof(uint64_t))

static bool is_function(const Elf64_Sym *symbol)
{
	unsigned type = ELF64_ST_TYPE(symbol->st_info);
	return symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC);
}

static void each_symbol(const struct object *object, function_fn *visit, void *context)
{
	for (size_t i = 0; i < object->symbol_count; i++)
		if (is_function(&object->symbols[i]))
			visit(object->symbols[i].st_value,
			      object_name(object, object->symbols[i].st_name), context);

	Elf_Scn *section = NULL;
	const Elf64_Shdr *header = NULL;
	while ((section = elf_nextscn(object->elf, section)) && (header = elf64_getshdr(section)) &&
	       header->sh_type != SHT_SYMTAB)
		continue;
	/* libelf would unpack a compressed table, of any size. */
	const Elf64_Shdr *names =
		section && header ? elf64_getshdr(elf_getscn(object->elf, header->sh_link)) : NULL;
	if (!names || ((names->sh_flags | header->sh_flags) & SHF_COMPRESSED))
		return;
	const Elf_Data *data = elf_getdata(section, NULL);
	for (size_t i = 0; data && data->d_buf && i < data->d_size / sizeof(Elf64_Sym); i++) {
		const Elf64_Sym *symbol = (const Elf64_Sym *)data->d_buf + i;
		if (is_function(symbol))
			visit(symbol->st_value,
			      elf_strptr(object->elf, header->sh_link, symbol->st_name), context);
	}
}

/* The record of a signal's return begins a byte before its code, for the unwinder's sake. */
static bool begins_early(const struct object *object, uint64_t start, uint64_t record)
{
	uint32_t back;
	if (start % 2 == 0 || !object_read(object, record + sizeof(back), &back, sizeof(back)))
		return false;
	const char *options = object_text(object, record + sizeof(back) - back + FRAME_OPTIONS);
	return options && strchr(options, 'S');
}

static void each_frame(const struct object *object, uint64_t index, function_fn *visit,
		       void *context)
{
	uint32_t head[3];
	int32_t entry[2];
	if (!object_read(object, index, head, sizeof(head)) || head[0] != USUAL_FRAME_INDEX)
		return;
	for (uint64_t at = index + sizeof(head);
	     head[2]-- && object_read(object, at, entry, sizeof(entry)); at += sizeof(entry)) {
		uint64_t start = index + (uint64_t)entry[0];
		visit(start + begins_early(object, start, index + (uint64_t)entry[1]), NULL,
		      context);
	}
}

struct wanted {
	uint64_t at, target;
};

static void complete(const struct pointer *pointer, void *context)
{
	struct wanted *wanted = context;
	if (!pointer->symbol &&
	    (wanted->at ? pointer->at == wanted->at : pointer->target == wanted->target))
		*wanted = (struct wanted){ pointer->at, pointer->target };
}

/* Where the table's offsets count from, or 0. The record that begins with its address has that. */
static uint64_t go_text(const struct object *object)
{
	struct wanted module = { .target = object->go_table.start };
	object_each_pointer(object, complete, &module);
	struct wanted text = { .at = module.at + GO_MODULE_TEXT };
	object_each_pointer(object, complete, &text);
	return module.at ? text.target : 0;
}

/* The layout is that of pcHeader and _func in Go's runtime. Offsets are 4 bytes from 1.18 on. */
static void each_go_function(const struct object *object, function_fn *visit, void *context)
{
	uint64_t table = object->go_table.start, head[9];
	if (!object_read(object, table, head, sizeof(head)))
		return;
	uint32_t magic = (uint32_t)head[0];
	bool short_words = magic == GO_1_18 || magic == GO_1_20;
	if (!short_words && magic != GO_1_16)
		return;
	size_t word = short_words ? sizeof(uint32_t) : sizeof(uint64_t);
	uint64_t text = short_words ? go_text(object) : 0, names = table + head[3 + short_words],
		 functions = table + head[7 + short_words];
	if (short_words && !text)
		return;

	uint64_t entry = 0, record = 0;
	uint32_t name;
	for (uint64_t at = functions;
	     head[1]-- && object_read(object, at, &entry, word) &&
	     object_read(object, at + word, &record, word) &&
	     object_read(object, functions + record + word, &name, sizeof(name));
	     at += 2 * word)
		visit(text + entry, object_text(object, names + name), context);
}

void object_each_function(const struct object *object, function_fn *visit, void *context)
{
	if (object->go_table.start)
		each_go_function(object, visit, context);
	each_symbol(object, visit, context);
	for (size_t i = 0; i < object->segment_count; i++)
		if (object->segments[i].p_type == PT_GNU_EH_FRAME)
			each_frame(object, object->segments[i].p_vaddr, visit, context);
}
