#include "profile/reach/code/object.h"

#include "base/alloc.h"
#include "base/text.h"
#include "profile/reach/code/decode.h"

#define WORD_SIZE 8
#define SEGMENTS_MAX 64
#define SECTIONS_MAX 65536
#define CODE_SPAN_LIMIT GIB
#define ADDRESS_LIMIT (UINT64_C(1) << 48)

const Elf64_Phdr *object_segment(const struct object *object, uint64_t address)
{
	for (size_t i = 0; i < object->segment_count; i++) {
		const Elf64_Phdr *segment = &object->segments[i];
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

const char *object_bytes(const struct object *object, uint64_t address, size_t *length)
{
	const Elf64_Phdr *segment = object_segment(object, address);
	*length = segment ? segment->p_filesz - (address - segment->p_vaddr) : 0;
	return segment ? object->content->data + segment->p_offset + (address - segment->p_vaddr)
		       : NULL;
}

bool object_read(const struct object *object, uint64_t address, void *into, size_t length)
{
	size_t available;
	const char *bytes = object_bytes(object, address, &available);
	if (bytes && available >= length)
		memcpy(into, bytes, length);
	return bytes && available >= length;
}

const char *object_text(const struct object *object, uint64_t address)
{
	size_t length;
	const char *text = object_bytes(object, address, &length);
	return text && memchr(text, 0, length < TEXT_MAX ? length : TEXT_MAX) ? text : NULL;
}

uint64_t object_tag(const struct object *object, int64_t tag)
{
	for (size_t i = 0; i < object->dynamic_count; i++)
		if (object->dynamic[i].d_tag == tag)
			return object->dynamic[i].d_un.d_val;
	return 0;
}

const char *object_name(const struct object *object, uint64_t offset)
{
	const char *name = object->strings ? object_text(object, object->strings + offset) : NULL;
	return name ? name : "";
}

const char *object_interpreter(const struct object *object)
{
	for (size_t i = 0; i < object->segment_count; i++)
		if (object->segments[i].p_type == PT_INTERP)
			return object_text(object, object->segments[i].p_vaddr);
	return NULL;
}

/* An aligned table of `size` bytes, or NULL if they are not all there. */
static const void *table_at(const struct object *object, uint64_t address, size_t size,
			    Elf_Type type)
{
	size_t length;
	const char *bytes = object_bytes(object, address, &length);
	const Elf_Data *data =
		bytes && size <= length
			? elf_getdata_rawchunk(object->elf, bytes - object->content->data, size,
					       type)
			: NULL;
	return data ? data->d_buf : NULL;
}

/* The dynamic section gives no count, but its hash table covers every symbol that is defined. */
static size_t count_symbols(const struct object *object)
{
	uint64_t table = object_tag(object, DT_GNU_HASH);
	uint32_t head[4] = {}, last = 0, word = 0;
	if (!table && object_tag(object, DT_HASH))
		object_read(object, object_tag(object, DT_HASH), head, 2 * sizeof(word));
	if (!table || !object_read(object, table, head, sizeof(head)))
		return head[1];
	uint64_t at = table + sizeof(head) + head[2] * sizeof(Elf64_Addr);
	for (uint32_t i = 0; i < head[0] && object_read(object, at, &word, sizeof(word));
	     i++, at += sizeof(word))
		last = word > last ? word : last;
	if (last < head[1])
		return head[1];
	while (object_read(object, at + (last - head[1]) * sizeof(word), &word, sizeof(word)) &&
	       !(word & 1))
		last++;
	return last + 1UL;
}

static const char *read_dynamic(struct object *object, const Elf64_Phdr *segment)
{
	size_t count = segment->p_filesz / sizeof(Elf64_Dyn);
	object->dynamic = table_at(object, segment->p_vaddr, count * sizeof(Elf64_Dyn), ELF_T_DYN);
	if (!object->dynamic)
		return "has a damaged dynamic section";
	for (object->dynamic_count = 0;
	     object->dynamic_count < count && object->dynamic[object->dynamic_count].d_tag;)
		object->dynamic_count++;
	object->strings = object_tag(object, DT_STRTAB);
	count = count_symbols(object);
	object->symbols = table_at(object, object_tag(object, DT_SYMTAB), count * sizeof(Elf64_Sym),
				   ELF_T_SYM);
	object->symbol_count = object->symbols ? count : 0;
	return count && !object->symbols ? "has a damaged symbol table" : NULL;
}

static int by_start(const void *a, const void *b)
{
	uint64_t left = ((const struct range *)a)->start, right = ((const struct range *)b)->start;
	return (left > right) - (left < right);
}

static struct range loaded_range(const struct object *object, uint64_t start, uint64_t size)
{
	size_t length;
	object_bytes(object, start, &length);
	return (struct range){ start, start + (size < length ? size : length) };
}

/* Many linkers put constants in the executable segment, and only the sections tell them apart. */
static const char *find_code(struct object *object)
{
	size_t names = 0, sections = 0;
	bool has_sections = elf_getshdrnum(object->elf, &sections) == 0 &&
			    sections <= SECTIONS_MAX && elf_getshdrstrndx(object->elf, &names) == 0;
	for (size_t i = 1; has_sections && i < sections; i++) {
		const Elf64_Shdr *section = elf64_getshdr(elf_getscn(object->elf, i));
		if (!section || !(section->sh_flags & SHF_ALLOC))
			continue;
		struct range range = loaded_range(object, section->sh_addr, section->sh_size);
		const char *name = elf_strptr(object->elf, names, section->sh_name);
		if (text_equal(name, ".gopclntab") || text_equal(name, ".data.rel.ro.gopclntab"))
			object->go_table = range;
		if (text_equal(name, ".got"))
			object->slots = range;
		if ((section->sh_flags & SHF_EXECINSTR) && range.start < range.end)
			*APPEND(object->code, object->code_count) = range;
	}
	for (size_t i = 0, found = object->code_count; !found && i < object->segment_count; i++) {
		const Elf64_Phdr *segment = &object->segments[i];
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && segment->p_filesz)
			*APPEND(object->code, object->code_count) =
				loaded_range(object, segment->p_vaddr, segment->p_filesz);
	}

	array_sort(object->code, object->code_count, sizeof(*object->code), by_start);
	uint64_t size = 0;
	for (const struct range *each = object->code;
	     each && each < object->code + object->code_count; each++) {
		size += each->end - each->start;
		if (size > object->content->length ||
		    (each > object->code && each->start < each[-1].end))
			return "has code that overlaps";
		if (each->end - object->code->start > CODE_SPAN_LIMIT)
			return "has code that spans more than the limit of 1g";
	}
	return NULL;
}

static uint64_t find_bytes(const struct object *object, uint32_t flags, const void *bytes,
			   size_t length)
{
	for (size_t i = 0; i < object->segment_count; i++) {
		const Elf64_Phdr *segment = &object->segments[i];
		if (segment->p_type != PT_LOAD || !segment->p_filesz ||
		    (segment->p_flags & flags) != flags)
			continue;
		const char *start = object->content->data + segment->p_offset;
		const char *found = memmem(start, segment->p_filesz, bytes, length);
		if (found)
			return segment->p_vaddr + (uint64_t)(found - start);
	}
	return 0;
}

/* The system's linker leaves it no section of its own. Its head gives the version and word size. */
static void find_go_table(struct object *object)
{
	static const char mark[] = "\xff Go buildinf:";
	if (object->go_table.start || !find_bytes(object, PF_W, mark, strlen(mark)))
		return;
	for (uint8_t version = 0xf1; !object->go_table.start && version >= 0xf0; version--) {
		const uint8_t head[] = {
			version, 0xff, 0xff, 0xff, 0, 0, decode_machine == EM_X86_64 ? 1 : 4, 8
		};
		object->go_table.start = object->go_table.end =
			find_bytes(object, PF_W, head, sizeof(head));
	}
}

const char *object_open(const struct buf *content, struct object *out)
{
	elf_version(EV_CURRENT);
	*out = (struct object){ elf_memory(content->data, content->length), content };
	out->header = elf64_getehdr(out->elf);
	if (out->header && (out->header->e_machine != decode_machine ||
			    out->header->e_ident[EI_DATA] != ELFDATA2LSB))
		return "is for another processor";
	size_t count = 0;
	if (!out->header || (out->header->e_phoff | out->header->e_shoff) % WORD_SIZE ||
	    elf_getphdrnum(out->elf, &count) < 0 || count > SEGMENTS_MAX ||
	    !(out->segments = elf64_getphdr(out->elf)))
		return "has damaged headers";
	for (const Elf64_Phdr *segment = out->segments; segment < out->segments + count; segment++)
		if (segment->p_type == PT_LOAD &&
		    (segment->p_vaddr > ADDRESS_LIMIT || segment->p_filesz > content->length ||
		     (segment->p_filesz &&
		      segment->p_offset > content->length - segment->p_filesz)))
			return "is cut short";
	out->segment_count = count;

	const char *problem = find_code(out);
	find_go_table(out);
	for (size_t i = 0; !problem && !out->dynamic && i < count; i++)
		if (out->segments[i].p_type == PT_DYNAMIC)
			problem = read_dynamic(out, &out->segments[i]);
	return problem;
}

void object_free(struct object *object)
{
	elf_end(object->elf);
	free(object->code);
}
