/* The syscalls of one file. Each belongs to the function that chooses its number. */
#include "base/alloc.h"
#include "base/text.h"
#include "profile/reach/code/graph.h"
#include "profile/syscalls/argument.h"

/* Data among the code soon shows a byte that is no instruction. */
#define GARBAGE_DISTANCE 256

/* Wrappers that call each other in a ring end here, with no bound. */
#define SLOTS_MAX 16

#define ID_FIELDS 4
static const int32_t glibc_id_record[] = { 0, 8, 16, 24 }, musl_id_record[] = { 12, 0, 4, 8 };

static void add_edge(struct graph *graph, uint64_t at, struct edge edge)
{
	draft_edge(graph->draft, graph_node(graph, at), edge);
}

static void add_number(struct graph *graph, uint64_t at, uint64_t number)
{
	if ((uint32_t)number < ABI_NUMBERS)
		add_edge(graph, at, (struct edge){ EDGE_CALL, (uint16_t)number });
}

/* A variable counts if it starts with a value, and the code does nothing but read it. */
static bool read_constant(const struct graph *graph, const struct source *source, uint32_t *out)
{
	*out = (uint32_t)source->value;
	if (source->kind != SOURCE_GLOBAL)
		return source->kind == SOURCE_CONSTANT;
	const Elf64_Phdr *segment = object_segment(graph->object, source->value);
	if (!segment || !object_read(graph->object, source->value, out, sizeof(*out)))
		return false;
	bool constant = *out != 0;
	REFERENCES_EACH(each, graph->listing, source->value)
	constant &= each->kind == REFERENCE_LOAD;
	return !(segment->p_flags & PF_W) || (constant && graph->object->go_table.start);
}

/*
 * libcap picks between two wrappers by a pointer. So in a library, such a function gets each
 * constant that any call through a pointer passes in that place.
 */
static bool add_pointer_calls(struct graph *graph, struct place place)
{
	const struct listing *listing = graph->listing;
	AUTO(sources_free) struct sources sources = {};
	bool is_library = graph->draft->head.soname || (graph->draft->head.traits & OUTLINE_LIBC);
	for (uint64_t at = listing->span.start; is_library && at < listing->span.end; at++)
		if (listing_mark(listing, at) & MARK_COMPUTED) {
			struct operand target =
				decode_target(listing->decoder, listing_bytes(listing, at));
			if (target.kind != OPERAND_GLOBAL || !listing_import(listing, target.value))
				sources_find_locally(graph->tracker, at, place, &sources);
		}
	bool any = false;
	for (size_t i = 0; i < sources.count; i++) {
		const struct source *each = &sources.items[i];
		if (each->kind != SOURCE_CONSTANT || each->value >= ABI_NUMBERS)
			continue;
		add_number(graph, each->at, each->value);
		any = true;
	}
	return any;
}

/* Gives whether the function that names a slot at `from` calls it. */
static bool add_calls_through(struct graph *graph, uint64_t from, uint64_t slot, struct place place,
			      struct sources *out)
{
	const struct listing *listing = graph->listing;
	struct range extent = listing_mark(listing, from) & MARK_COMPUTED
				      ? (struct range){ from, from + 1 }
				      : listing_extent(listing, listing_function(listing, from));
	bool any = false;
	for (uint64_t at = extent.start; at < extent.end; at++) {
		if (!(listing_mark(listing, at) & MARK_COMPUTED) ||
		    !sources_calls_through(graph->tracker, at, slot))
			continue;
		sources_find(graph->tracker, at, place, out);
		any = true;
	}
	return any;
}

/* Static Rust calls syscall() through a slot. Gives whether nothing else leads to the function. */
static bool add_slot_calls(struct graph *graph, const struct source *entry, struct sources *out)
{
	struct range slots = graph->object->slots;
	bool any = false;
	REFERENCES_EACH(pointer, graph->listing, entry->at)
	{
		if (pointer->kind < REFERENCE_ADDRESS)
			continue;
		if (pointer->from < slots.start || pointer->from >= slots.end ||
		    entry->place.memory || !listing_next_to(graph->listing, pointer->from, NULL))
			return false;
		REFERENCES_EACH(use, graph->listing, pointer->from)
		if (use->kind == REFERENCE_POINTER ||
		    !add_calls_through(graph, use->from, pointer->from, entry->place, out))
			return false;
		any = true;
	}
	return any;
}

/* Replaces the entry of such a function by what its callers pass. */
static void follow_slots(struct graph *graph, struct sources *sources)
{
	for (size_t i = 0, followed = 0; i < sources->count && followed < SLOTS_MAX;) {
		AUTO(sources_free) struct sources passed = {};
		if (sources->items[i].kind != SOURCE_TAKEN ||
		    !add_slot_calls(graph, &sources->items[i], &passed)) {
			i++;
			continue;
		}
		followed++;
		for (size_t k = 0; k < passed.count; k++)
			*APPEND(sources->items, sources->count) = passed.items[k];
		sources->items[i] = sources->items[--sources->count];
	}
}

/* Another file's calls are read only for syscall() itself, whose number comes first. */
static void mark_wrapper(struct graph *graph, const struct source *source)
{
	struct draft *draft = graph->draft;
	for (uint32_t i = 0; i < draft->head.export_count; i++)
		if (draft->exports[i].node == graph_node(graph, source->at))
			draft->exports[i].takes_number = true;
}

/* Go repeats on every thread a call that one of them has just made by the usual way. */
static bool is_go_repeat(const struct graph *graph, uint64_t at)
{
	const struct draft *draft = graph->draft;
	return graph->object->go_table.start &&
	       text_equal(draft->texts.data + draft->nodes[graph_node(graph, at)].name,
			  "runtime.runPerThreadSyscall");
}

static void add_numbers(struct graph *graph, const struct sources *sources, bool doubtful)
{
	for (size_t i = 0; i < sources->count; i++) {
		const struct source *each = &sources->items[i];
		uint32_t number;
		/* Data often looks like a short move, but seldom like a whole number. */
		if (doubtful &&
		    decode(graph->listing->decoder, listing_bytes(graph->listing, each->at))
				    .length < sizeof(number))
			continue;
		if (read_constant(graph, each, &number))
			add_number(graph, each->at, number);
		else if (each->kind == SOURCE_EXPORT)
			mark_wrapper(graph, each);
		else if (!doubtful && !is_go_repeat(graph, each->at) &&
			 !(each->kind == SOURCE_TAKEN && add_pointer_calls(graph, each->place)))
			add_edge(graph, each->at, (struct edge){ EDGE_UNBOUNDED });
	}
}

static void add_values(struct graph *graph, uint32_t number, const struct sources *sources)
{
	uint32_t value;
	for (size_t i = 0; i < sources->count; i++)
		if (read_constant(graph, &sources->items[i], &value))
			add_edge(graph, sources->items[i].at,
				 (struct edge){ EDGE_CALL_WITH, (uint16_t)number, value });
}

/* The calls whose values a profile lists, and whose wrappers in libc have the same arguments. */
static const struct argument *listed_argument(uint32_t number)
{
	const struct argument *argument =
		argument_of(syscall_find(abi_call_name(ABI_NATIVE, number)));
	return argument->singly ? argument : NULL;
}

static bool are_fields_at(const struct sources *sources, int32_t offset)
{
	bool all = sources->count > 0;
	for (size_t i = 0; i < sources->count; i++)
		all &= sources->items[i].kind == SOURCE_FIELD &&
		       sources->items[i].place.offset == offset;
	return all;
}

/* To change ids, libc has every thread read the call and three arguments from a record. */
static bool is_id_broadcast(struct graph *graph, uint64_t at, const struct sources *numbers,
			    const int32_t layout[static ID_FIELDS])
{
	bool fits = are_fields_at(numbers, layout[0]) &&
		    graph_node(graph, numbers->items->at) == graph_node(graph, at);
	for (size_t k = 1; fits && k <= ID_FIELDS; k++) {
		AUTO(sources_free) struct sources sources = {};
		sources_find_locally(graph->tracker, at,
				     (struct place){ convention.syscall_arguments[k - 1] },
				     &sources);
		fits = k < ID_FIELDS ? are_fields_at(&sources, layout[k])
				     : !are_fields_at(&sources, 32);
	}
	return fits;
}

/* Code comes before its tables, so a real call has no garbage before it in its function. */
static bool is_among_data(const struct listing *listing, uint64_t at)
{
	for (uint64_t back = 0;
	     back < GARBAGE_DISTANCE && !(listing_mark(listing, at - back) & MARK_FUNCTION); back++)
		if (listing_is(listing, at - back - 1, FLOW_GARBAGE))
			return true;
	return false;
}

static void add_instruction(struct graph *graph, uint64_t at)
{
	AUTO(sources_free) struct sources numbers = {}, values = {};
	bool doubtful = is_among_data(graph->listing, at);
	(doubtful ? sources_find_locally : sources_find)(
		graph->tracker, at, (struct place){ convention.number }, &numbers);
	uint32_t number;
	/* Each of glibc's wrappers also makes its call itself, for when there is one thread. */
	if (is_id_broadcast(graph, at, &numbers, glibc_id_record))
		return;
	if (is_id_broadcast(graph, at, &numbers, musl_id_record)) {
		TEXTS_EACH(name, TEXTS("setuid", "setgid", "setreuid", "setregid", "setresuid",
				       "setresgid", "setgroups"))
			if (abi_call_number(ABI_NATIVE, name, &number))
				add_number(graph, at, number);
		return;
	}
	follow_slots(graph, &numbers);
	add_numbers(graph, &numbers, doubtful);
	if (numbers.count != 1 || !read_constant(graph, numbers.items, &number) ||
	    !listed_argument(number))
		return;
	sources_find(graph->tracker, at,
		     (struct place){ convention.syscall_arguments[listed_argument(number)->index] },
		     &values);
	follow_slots(graph, &values);
	add_values(graph, number, &values);
}

void graph_import_sources(struct graph *graph, const char *name, unsigned argument,
			  struct sources *out)
{
	const struct listing *listing = graph->listing;
	struct place place = { convention.arguments[argument] };
	for (size_t i = 0; listing->function_count && i < listing->import_count; i++) {
		const struct import *import = &listing->imports[i];
		if (!text_equal(import->name, name))
			continue;
		if (!import->is_slot)
			*APPEND(out->items, out->count) =
				(struct source){ SOURCE_UNKNOWN, listing->span.start };
		REFERENCES_EACH(each, listing, import->at)
		if (each->kind != REFERENCE_POINTER &&
		    !add_calls_through(graph, each->from, import->at, place, out))
			*APPEND(out->items, out->count) =
				(struct source){ SOURCE_UNKNOWN, each->from };
	}
}

void graph_add_calls(struct graph *graph)
{
	const struct listing *listing = graph->listing;
	for (uint64_t at = listing->span.start; at < listing->span.end; at++)
		if (listing_is(listing, at, FLOW_SYSCALL))
			add_instruction(graph, at);

	AUTO(sources_free) struct sources numbers = {};
	graph_import_sources(graph, "syscall", 0, &numbers);
	follow_slots(graph, &numbers);
	add_numbers(graph, &numbers, false);
	for (const struct argument *each = arguments; each->call; each++) {
		AUTO(sources_free) struct sources values = {};
		uint32_t number;
		if (!each->singly || !abi_call_number(ABI_NATIVE, each->call, &number))
			continue;
		graph_import_sources(graph, each->call, each->index, &values);
		add_values(graph, number, &values);
	}
}
