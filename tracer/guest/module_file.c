#include "tracer/guest/module_file.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

/*
 * Files are read in pieces and never mapped: the tracer's memory stays flat, and a workload that
 * rewrites a file cannot change what libelf has checked.
 */
#define PIECE (48 * KIB)
static_assert(PIECE % sizeof(Elf64_Sym) == 0 && PIECE % sizeof(Elf32_Sym) == 0, "whole symbols");
#define SEARCH_LIMIT (64 * MIB)
#define SYMBOL_LIMIT 4000000
#define SECTIONS_MAX 1024
#define NAME_MAX_LENGTH 120

AUTO_POINTER(Elf, elf_end)

struct elf_file {
	int fd;
	Elf *elf; /* NULL if it is not an ELF file that we read */
};

static void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	fd_close(&file->fd);
}
AUTO_VALUE(struct elf_file, elf_file_close)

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

static struct elf_file elf_file_open(const struct module *module)
{
	elf_version(EV_CURRENT);
	struct elf_file file = { open_module(module) };
	file.elf = file.fd < 0 ? NULL : elf_begin(file.fd, ELF_C_READ, NULL);
	size_t sections;
	if (elf_getshdrnum(file.elf, &sections) < 0 || sections > SECTIONS_MAX)
		elf_end(MOVE(file.elf));
	return file;
}

/* elf_strptr() would load the whole table. */
static char *string_at(const struct elf_file *file, size_t table, uint32_t offset)
{
	char text[NAME_MAX_LENGTH + 1] = "";
	GElf_Shdr header;
	if (gelf_getshdr(elf_getscn(file->elf, table), &header))
		read_at(file->fd, header.sh_offset + offset, text, NAME_MAX_LENGTH);
	return xstrdup(text);
}

/* The full table if it is there, else the exported symbols, else an empty one. */
static GElf_Shdr symbol_table(const struct elf_file *file)
{
	GElf_Shdr found = {}, header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB ||
		     (header.sh_type == SHT_DYNSYM && !found.sh_type)))
			found = header;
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

/* A 64-bit table is in the general form already, so its symbols need no copying. */
static const GElf_Sym *symbol_at(Elf_Data *symbols, size_t size, size_t index, GElf_Sym *room)
{
	if (size != sizeof(GElf_Sym))
		return gelf_getsym(symbols, (int)index, room);
	return (index + 1) * size <= symbols->d_size ? (const GElf_Sym *)symbols->d_buf + index
						     : NULL;
}

void module_name_functions(const struct module *module, const uint64_t *addresses, size_t count,
			   char **names)
{
	AUTO(elf_file_close) struct elf_file file = elf_file_open(module);
	GElf_Shdr table = symbol_table(&file);
	size_t size = gelf_fsize(file.elf, ELF_T_SYM, 1, EV_CURRENT);
	for (uint64_t at = 0; at < table.sh_size && at < SYMBOL_LIMIT * size; at += PIECE) {
		/* A handle for each piece, since a handle keeps all that it has read. */
		AUTO(elf_end) Elf *piece = elf_begin(file.fd, ELF_C_READ, NULL);
		Elf_Data *symbols = elf_getdata_rawchunk(
			piece, (int64_t)(table.sh_offset + at),
			table.sh_size - at < PIECE ? table.sh_size - at : PIECE, ELF_T_SYM);
		if (!symbols)
			return;
		GElf_Sym room;
		const GElf_Sym *symbol;
		for (size_t index = 0; (symbol = symbol_at(symbols, size, index, &room)); index++) {
			if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_shndx)
				continue;
			for (size_t i = 0; i < count; i++)
				if (addresses[i] - symbol->st_value < symbol->st_size &&
				    addresses[i])
					offer_name(&names[i], string_at(&file, table.sh_link,
									symbol->st_name));
		}
	}
}

/* An empty one if there is none. */
static GElf_Shdr section_named(const struct elf_file *file, const char *wanted)
{
	GElf_Shdr header;
	size_t names;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) &&
				      gelf_getshdr(section, &header) &&
				      elf_getshdrstrndx(file->elf, &names) == 0;) {
		AUTO(free) char *name = string_at(file, names, header.sh_name);
		if (text_equal(name, wanted))
			return header;
	}
	return (GElf_Shdr){};
}

bool module_find_frame(const struct module *module, uint64_t address, uint64_t *function,
		       uint64_t *record)
{
	static char piece[PIECE];
	AUTO(elf_file_close) struct elf_file file = elf_file_open(module);
	GElf_Shdr frames = section_named(&file, ".eh_frame");

	/* The encoding that every compiler uses. libunwind checks the record that is found. */
	struct {
		uint32_t length, parent;
		int32_t start;
		uint32_t size;
	} head;
	uint64_t loaded = 0, loaded_end = 0;
	for (uint64_t at = 0; at < frames.sh_size && at < SEARCH_LIMIT;
	     at += UINT64_C(4) + head.length) {
		if (at + sizeof(head) > loaded_end) {
			loaded = at;
			loaded_end =
				at + read_at(file.fd, frames.sh_offset + at, piece, sizeof(piece));
		}
		if (at + sizeof(head) > loaded_end)
			break;
		memcpy(&head, piece + (at - loaded), sizeof(head));
		*record = frames.sh_addr + at;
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
