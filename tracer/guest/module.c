#include "tracer/guest/module.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "tracer/guest/task.h"

#include <elf.h>

#define MAPS_LIMIT (2 * MIB)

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
	*modules = (struct modules){};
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
