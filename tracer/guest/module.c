#include "tracer/guest/module.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "tracer/guest/task.h"

#include <fcntl.h>
#include <unistd.h>

/* Files are read in pieces and never mapped, so that the tracer's memory stays flat. */
#define PIECE (48 * KIB)
#define MAPS_LIMIT (2 * MIB)
#define SEARCH_LIMIT (64 * MIB)
#define SYMBOL_LIMIT 4000000
#define SECTIONS_MAX 96
#define NAME_MAX_LENGTH 120

void modules_read(pid_t tid, struct modules *out)
{
	struct error ignored;
	out->tid = tid;
	AUTO(free) char *path = xasprintf("/proc/%d/maps", tid);
	if (file_read(path, MAPS_LIMIT, &out->maps, &ignored) < 0 && !out->maps.length)
		return;

	struct module file = { "" };
	for (char *rest = out->maps.data, *line; (line = strsep(&rest, "\n")) && rest;) {
		struct module here = { .start = strtoull(line, &line, 16) };
		here.end = strtoull(line + 1, &line, 16);
		bool executable = line[3] == 'x';
		uint64_t offset = strtoull(line + 6, &line, 16);
		here.path = line + strcspn(line, "/[");
		if (offset == 0 && *here.path)
			file = here;
		here.base = text_equal(here.path, file.path) ? file.start : 0;
		if (executable)
			*APPEND(out->items, out->count) = here;
	}
}

void modules_free(struct modules *modules)
{
	buf_free(&modules->maps);
	free(modules->items);
	*modules = (struct modules){ 0 };
}

static bool is_elf64(const Elf64_Ehdr *header)
{
	return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
	       header->e_ident[EI_CLASS] == ELFCLASS64;
}

static struct layout read_layout(pid_t tid, const struct module *module)
{
	struct layout layout = { module->base ? module->base : module->start };
	Elf64_Ehdr header;
	Elf64_Phdr segments[32];
	if (!module->base ||
	    task_read(tid, module->base, &header, sizeof(header)) != sizeof(header))
		return layout;
	if (header.e_type == ET_EXEC)
		layout.bias = 0;
	if (!is_elf64(&header))
		return layout;

	size_t count = task_read(tid, module->base + header.e_phoff, segments, sizeof(segments)) /
		       sizeof(*segments);
	for (size_t i = 0; i < count && i < header.e_phnum; i++) {
		if (segments[i].p_type == PT_LOAD && segments[i].p_offset == 0)
			layout.bias = module->base - segments[i].p_vaddr;
		if (segments[i].p_type == PT_GNU_EH_FRAME)
			layout.frame_index = layout.bias + segments[i].p_vaddr;
	}
	return layout;
}

const struct module *modules_find(struct modules *modules, uint64_t address)
{
	for (size_t i = 0; i < modules->count; i++) {
		struct module *module = &modules->items[i];
		if (address < module->start || address >= module->end)
			continue;
		if (!module->found)
			module->layout = read_layout(modules->tid, module);
		module->found = true;
		return module;
	}
	return NULL;
}

struct elf {
	int fd;
	Elf64_Shdr sections[SECTIONS_MAX];
	size_t section_count, names_index;
};

static void elf_close(struct elf *elf)
{
	fd_close(&elf->fd);
}
AUTO_VALUE(struct elf, elf_close)

static size_t read_at(int fd, uint64_t offset, void *into, size_t length)
{
	ssize_t count = pread(fd, into, length, (off_t)offset);
	return count < 0 ? 0 : (size_t)count;
}

/* A file that was replaced shows as "PATH (deleted)", so the new one is never mistaken for it. */
static int open_module(const struct module *module)
{
	return *module->path == '/' ? open(module->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
}

static void elf_open(const struct module *module, struct elf *elf)
{
	Elf64_Ehdr header;
	elf->fd = open_module(module);
	elf->section_count = 0;
	if (elf->fd < 0 || read_at(elf->fd, 0, &header, sizeof(header)) != sizeof(header) ||
	    !is_elf64(&header))
		return;
	size_t count = read_at(elf->fd, header.e_shoff, elf->sections, sizeof(elf->sections)) /
		       sizeof(*elf->sections);
	elf->section_count = count < header.e_shnum ? count : header.e_shnum;
	elf->names_index = header.e_shstrndx;
}

static char *elf_string(const struct elf *elf, size_t table, uint32_t offset)
{
	char text[NAME_MAX_LENGTH + 1] = "";
	if (table < elf->section_count)
		read_at(elf->fd, elf->sections[table].sh_offset + offset, text, NAME_MAX_LENGTH);
	return xstrdup(text);
}

/* The full table if it is there, else the exported symbols. */
static const Elf64_Shdr *symbol_table(const struct elf *elf)
{
	const Elf64_Shdr *found = NULL;
	for (const Elf64_Shdr *section = elf->sections;
	     section < elf->sections + elf->section_count; section++)
		if (section->sh_type == SHT_SYMTAB || (section->sh_type == SHT_DYNSYM && !found))
			found = section;
	return found;
}

/* Of several names for one function, the plainest. */
static void offer_name(char **best, char *name)
{
	if (*name && (!*best || strlen(name) < strlen(*best))) {
		free(*best);
		*best = name;
	} else {
		free(name);
	}
}

void module_name_functions(const struct module *module, const uint64_t *addresses, size_t count,
			   char **names)
{
	static Elf64_Sym symbols[PIECE / sizeof(Elf64_Sym)];
	AUTO(elf_close) struct elf elf;
	elf_open(module, &elf);
	const Elf64_Shdr *table = symbol_table(&elf);
	size_t total = table ? table->sh_size / sizeof(*symbols) : 0;
	for (size_t done = 0; done < total && done < SYMBOL_LIMIT; done += COUNT(symbols)) {
		size_t wanted = total - done < COUNT(symbols) ? total - done : COUNT(symbols);
		size_t got = read_at(elf.fd, table->sh_offset + done * sizeof(*symbols), symbols,
				     wanted * sizeof(*symbols)) /
			     sizeof(*symbols);
		for (const Elf64_Sym *symbol = symbols; symbol < symbols + got; symbol++) {
			if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_shndx)
				continue;
			for (size_t i = 0; i < count; i++)
				if (addresses[i] - symbol->st_value < symbol->st_size &&
				    addresses[i])
					offer_name(&names[i], elf_string(&elf, table->sh_link,
									 symbol->st_name));
		}
	}
}

static const Elf64_Shdr *section_named(const struct elf *elf, const char *wanted)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		AUTO(free) char *name = elf_string(elf, elf->names_index, elf->sections[i].sh_name);
		if (text_equal(name, wanted))
			return &elf->sections[i];
	}
	return NULL;
}

bool module_find_frame(const struct module *module, uint64_t address, uint64_t *function,
		       uint64_t *record)
{
	static char piece[PIECE];
	AUTO(elf_close) struct elf elf;
	elf_open(module, &elf);
	const Elf64_Shdr *frames = section_named(&elf, ".eh_frame");

	/* The encoding that every compiler uses. libunwind checks the record that is found. */
	struct {
		uint32_t length, parent;
		int32_t start;
		uint32_t size;
	} head;
	uint64_t loaded = 0, loaded_end = 0;
	for (uint64_t at = 0; frames && at < frames->sh_size && at < SEARCH_LIMIT;
	     at += UINT64_C(4) + head.length) {
		if (at + sizeof(head) > loaded_end) {
			loaded = at;
			loaded_end =
				at + read_at(elf.fd, frames->sh_offset + at, piece, sizeof(piece));
		}
		if (at + sizeof(head) > loaded_end)
			break;
		memcpy(&head, piece + (at - loaded), sizeof(head));
		*record = frames->sh_addr + at;
		*function = *record + 8 + (uint64_t)(int64_t)head.start;
		if (head.length && head.parent && address - *function < head.size)
			return true;
	}
	return false;
}

bool module_contains(const struct module *module, const char *text)
{
	static char piece[PIECE];
	AUTO(fd_close) int fd = open_module(module);
	size_t length = strlen(text), got = sizeof(piece);
	for (uint64_t at = 0; fd >= 0 && got == sizeof(piece) && at < SEARCH_LIMIT;
	     at += got - length) {
		got = read_at(fd, at, piece, sizeof(piece));
		if (memmem(piece, got, text, length))
			return true;
	}
	return false;
}
