/* libunwind does the unwinding; its stock ptrace helpers reread a whole file for every frame. */
#include "tracer/guest/stack.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "tracer/guest/module_file.h"
#include "tracer/guest/program.h"
#include "tracer/guest/task.h"

#include <inttypes.h>
#include <libunwind.h>

#define FRAMES_MAX 10

/* Unwinding records are programs, and one can loop. This is far more than any real walk reads. */
#define READS_MAX 200000
#define PAGE 4096
#define CACHED_PAGES 32
/* No task has memory here, so a table of our own can seem to. */
#define OWN_TABLE 64
/* Version 1, then a 4-byte pointer, a 4-byte count and a table of 4-byte offsets. */
#define USUAL_FRAME_INDEX 0x3b031b01

#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
			void *);

struct walk {
	pid_t tid;
	struct user_regs_struct registers;
	uint64_t pages[CACHED_PAGES];
	int32_t own_table[2];
	size_t reads;

	size_t count;
	const struct module *in[FRAMES_MAX];
	uint64_t offsets[FRAMES_MAX];
	char *names[FRAMES_MAX];
};

/* The code of the task that was walked last, kept until it may have changed. */
static struct {
	struct modules modules;
	struct buf program;
	unw_addr_space_t space;
	bool unwatched;
} known;

void stack_forget(void)
{
	modules_free(&known.modules);
	buf_free(&known.program);
}

void stack_never_reuse(void)
{
	known.unwatched = true;
}

static void learn(pid_t tid)
{
	if (known.modules.tid == tid && !known.unwatched)
		return;
	stack_forget();
	modules_read(tid, &known.modules);
	AUTO(free) char *name = program_name(tid);
	buf_add(&known.program, name, strlen(name) + 1);
	if (known.space)
		unw_flush_cache(known.space, 0, 0);
}

static bool read_bytes(struct walk *walk, uint64_t address, void *into, size_t length)
{
	static char cache[CACHED_PAGES][PAGE];
	uint64_t page = address / PAGE;
	size_t slot = page % CACHED_PAGES;
	if (address % PAGE + length > PAGE)
		return task_read(walk->tid, address, into, length) == length;
	if (walk->pages[slot] != page + 1) {
		walk->pages[slot] = 0;
		if (task_read(walk->tid, page * PAGE, cache[slot], PAGE) != PAGE)
			return false;
		walk->pages[slot] = page + 1;
	}
	memcpy(into, cache[slot] + address % PAGE, length);
	return true;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
			 void *context)
{
	(void)space;
	struct walk *walk = context;
	if (++walk->reads > READS_MAX)
		return -UNW_EINVAL;
	if (address == OWN_TABLE && !write) {
		memcpy(value, walk->own_table, sizeof(*value));
		return 0;
	}
	return !write && read_bytes(walk, address, value, sizeof(*value)) ? 0 : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
			   int write, void *context)
{
	(void)space;
	struct walk *walk = context;
	return !write && registers_for_unwinder(&walk->registers, number, value) ? 0 : -UNW_EBADREG;
}

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int detail,
			  void *context)
{
	struct walk *walk = context;
	const struct module *module = modules_find(&known.modules, ip);
	if (!module)
		return -UNW_ENOINFO;
	struct layout layout = module->layout;
	unw_dyn_info_t table = { .start_ip = module->start,
				 .end_ip = module->end,
				 .format = UNW_INFO_FORMAT_REMOTE_TABLE };

	uint32_t head[3];
	uint64_t function, record;
	if (layout.frame_index && read_bytes(walk, layout.frame_index, head, sizeof(head)) &&
	    head[0] == USUAL_FRAME_INDEX) {
		table.u.rti.segbase = layout.frame_index;
		table.u.rti.table_data = layout.frame_index + sizeof(head);
		table.u.rti.table_len = head[2];
	} else if (module_find_frame(module, ip - layout.bias, &function, &record)) {
		walk->own_table[1] = (int32_t)(record - function);
		table.u.rti.segbase = layout.bias + function;
		table.u.rti.table_data = OWN_TABLE;
		table.u.rti.table_len = 1;
	} else {
		return -UNW_ENOINFO;
	}
	return search_unwind_table(space, ip, &table, info, detail, context);
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
	(void)space, (void)info, (void)context;
}

static int no_dynamic_code(unw_addr_space_t space, unw_word_t *list, void *context)
{
	(void)space, (void)context;
	*list = 0;
	return -UNW_ENOINFO;
}

static bool add_frame(struct walk *walk, uint64_t ip)
{
	/* An address just after a call can be the first of the next function. */
	const struct module *module = modules_find(&known.modules, ip - 1);
	if (!module)
		return false;
	walk->in[walk->count] = module;
	walk->offsets[walk->count++] = ip - module->layout.bias;
	return true;
}

static void unwind(struct walk *walk, uint64_t ip, size_t depth)
{
	static unw_accessors_t accessors = { .find_proc_info = find_procedure,
					     .put_unwind_info = release_procedure,
					     .get_dyn_info_list_addr = no_dynamic_code,
					     .access_mem = access_memory,
					     .access_reg = access_register };
	if (!known.space && (known.space = unw_create_addr_space(&accessors, 0)))
		unw_set_caching_policy(known.space, UNW_CACHE_GLOBAL);

	unw_cursor_t cursor;
	if (!add_frame(walk, ip) || !known.space || !registers_get(walk->tid, &walk->registers) ||
	    unw_init_remote(&cursor, known.space, walk) < 0)
		return;
	while (walk->count < depth && unw_step(&cursor) > 0 &&
	       unw_get_reg(&cursor, UNW_REG_IP, &ip) == 0 && add_frame(walk, ip))
		continue;
}

static void name_functions(struct walk *walk)
{
	bool done[FRAMES_MAX] = { false };
	for (size_t first = 0; first < walk->count; first++) {
		uint64_t addresses[FRAMES_MAX] = {};
		if (done[first])
			continue;
		for (size_t i = first; i < walk->count; i++) {
			done[i] |= walk->in[i] == walk->in[first];
			addresses[i] = walk->in[i] == walk->in[first] ? walk->offsets[i] - 1 : 0;
		}
		module_name_functions(walk->in[first], addresses, walk->count, walk->names);
	}
}

static void walk_free(struct walk *walk)
{
	for (size_t i = 0; i < walk->count; i++)
		free(walk->names[i]);
}
AUTO_VALUE(struct walk, walk_free)

void stack_describe(pid_t tid, uint64_t ip, struct buf *out)
{
	AUTO(walk_free) struct walk walk = { tid };
	learn(tid);
	buf_add(out, known.program.data, known.program.length);
	if (ip)
		unwind(&walk, ip, FRAMES_MAX);
	name_functions(&walk);
	for (size_t i = 0; i < walk.count; i++) {
		/* Generated code is somewhere else in every run, so its offsets would be noise. */
		if (walk.in[i]->base)
			buf_printf(out, "%s+%#" PRIx64, path_base(walk.in[i]->path),
				   walk.offsets[i]);
		else
			buf_puts(out, "[generated code]");
		if (walk.names[i])
			buf_printf(out, " (%s)", walk.names[i]);
		buf_add(out, "", 1);
	}
}

enum nscd stack_is_nscd(pid_t tid, uint64_t ip, bool nonblocking)
{
	AUTO(walk_free) struct walk walk = { tid };
	learn(tid);
	unwind(&walk, ip, 2);
	if (!walk.count || (walk.count == 2 && walk.in[0] != walk.in[1]))
		return NSCD_NO;
	const char *file = path_base(walk.in[0]->path);
	if (text_after(file, "libc.so") || text_after(file, "libc-") || text_after(file, "ld-musl"))
		return walk.count == 2 ? NSCD_SURELY : NSCD_NO;

	/* In a static program, libc's frames look like any others unless there are symbols. */
	name_functions(&walk);
	const char *caller = walk.names[1];
	if (caller && !strstr(caller, "nscd") &&
	    !(nonblocking && text_equal(caller, "open_socket")))
		return NSCD_NO;
	return module_contains(walk.in[0], "/nscd/socket") ? NSCD_LIKELY : NSCD_NO;
}
