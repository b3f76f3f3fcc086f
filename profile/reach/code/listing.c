#include "profile/reach/code/listing.h"

#include "base/alloc.h"
#include "base/text.h"

#define INSTRUCTION_MAX 15
/* A linker's stub for an import is no longer than this, up to its jump. */
#define STUB_MAX 16
#define PADDING_MAX 64
#define DEAD_ENDS_MAX 256
#define CASES_MAX 65536

static void mark(struct listing *listing, uint64_t address, unsigned marks)
{
	if (address >= listing->span.start && address < listing->span.end)
		listing->marks[address - listing->span.start] |= (uint8_t)marks;
}

static void refer(struct listing *listing, uint64_t from, uint64_t to, enum reference_kind kind)
{
	*APPEND(listing->references, listing->reference_count) =
		(struct reference){ from, to, kind };
}

/* Go's compiler knows this of them, while their code does not show it. */
static bool is_dead_end(const char *name)
{
	const char *rest = name ? text_after(name, "runtime.") : NULL;
	TEXTS_EACH(start,
		   TEXTS("gopanic", "panicIndex", "panicSlice", "panicBounds", "panicdottype"))
		if (rest && text_after(rest, start) && !strchr(rest, '.'))
			return true;
	return text_equal(rest, "throw");
}

static void mark_function(uint64_t address, const char *name, void *context)
{
	struct listing *listing = context;
	mark(listing, address, MARK_FUNCTION);
	if (listing->dead_end_count < DEAD_ENDS_MAX && is_dead_end(name))
		*APPEND(listing->dead_ends, listing->dead_end_count) = address;
}

static void add_pointer(const struct pointer *pointer, void *context)
{
	struct listing *listing = context;
	if (pointer->symbol)
		*APPEND(listing->imports, listing->import_count) =
			(struct import){ pointer->at, pointer->symbol, pointer->is_slot };
	else if (pointer->target)
		refer(listing, pointer->at, pointer->target, REFERENCE_POINTER);
}

/* Also of a struct that begins with one. */
static int by_address(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
	return (left > right) - (left < right);
}

const struct import *listing_import(const struct listing *listing, uint64_t address)
{
	return listing->import_count ? bsearch(&address, listing->imports, listing->import_count,
					       sizeof(*listing->imports), by_address)
				     : NULL;
}

struct bytes listing_bytes(const struct listing *listing, uint64_t address)
{
	struct bytes bytes = { address };
	bytes.data = (const uint8_t *)object_bytes(listing->object, address, &bytes.length);
	return bytes;
}

/* Gives whether it names an import. */
static bool note_references(struct listing *listing, uint64_t at, const struct instruction *it)
{
	bool imports = false;
	if (it->target)
		refer(listing, at, it->target,
		      it->flow == FLOW_CALL ? REFERENCE_CALL : REFERENCE_JUMP);
	for (size_t i = 0; i < MENTIONS_MAX; i++) {
		if (!it->mentions[i] || !object_segment(listing->object, it->mentions[i]))
			continue;
		refer(listing, at, it->mentions[i], it->loads ? REFERENCE_LOAD : REFERENCE_ADDRESS);
		imports |= listing_import(listing, it->mentions[i]) != NULL;
	}
	return imports;
}

/* No instruction may run over the start of a function, so data in between cannot put it off step.
 */
static void sweep(struct listing *listing, struct range range)
{
	struct bytes at = listing_bytes(listing, range.start);
	uint64_t run = range.start, stop = range.start;
	bool imports = false;
	while (at.address < range.end) {
		if (at.address == stop) {
			decoder_restart(listing->decoder);
			while (++stop < range.end && !(listing_mark(listing, stop) & MARK_FUNCTION))
				continue;
		}
		at.length = stop - at.address;
		struct instruction it = decode(listing->decoder, at);
		bool computed = (it.flow == FLOW_CALL || it.flow == FLOW_JUMP) && !it.target;
		mark(listing, at.address, (it.flow + 1U) | (computed ? MARK_COMPUTED : 0));
		imports |= note_references(listing, at.address, &it);
		/* A table of stubs is one function to the unwinder, yet each leads elsewhere. */
		if (computed && it.flow == FLOW_JUMP && imports && at.address - run <= STUB_MAX)
			mark(listing, run, MARK_FUNCTION);

		size_t length = it.length < at.length ? it.length : at.length;
		if (it.flow >= FLOW_JUMP || (it.flow == FLOW_PADDING && run == at.address)) {
			run = at.address + length;
			imports = false;
		}
		at.address += length;
		at.data += length;
	}
}

/* Without unwind tables, nothing else parts an exported function from the hidden one after it. */
static void mark_ends(struct listing *listing)
{
	for (size_t i = 0; i < listing->object->symbol_count; i++) {
		const Elf64_Sym *symbol = &listing->object->symbols[i];
		uint64_t at = symbol->st_value + symbol->st_size, last = at + PADDING_MAX;
		if (!(listing_mark(listing, symbol->st_value) & MARK_EXPORTED) || !symbol->st_size)
			continue;
		while (at < last &&
		       (!listing_mark(listing, at) || listing_is(listing, at, FLOW_PADDING)) &&
		       !(listing_mark(listing, at) & MARK_FUNCTION))
			at++;
		if (at < last)
			mark(listing, at, MARK_FUNCTION);
	}
}

static size_t bucket_of(const struct listing *listing, uint64_t address)
{
	return (address * UINT64_C(0x9e3779b97f4a7c15) >> 32) % listing->bucket_count;
}

static void index_references(struct listing *listing, size_t from)
{
	for (size_t i = from; i < listing->reference_count; i++) {
		struct reference *each = &listing->references[i];
		uint32_t *bucket = &listing->buckets[bucket_of(listing, each->to)];
		each->next = *bucket;
		*bucket = (uint32_t)i;
		if (!(listing_mark(listing, each->to) & MARK_FLOW))
			continue;
		if (each->kind == REFERENCE_CALL)
			mark(listing, each->to, MARK_FUNCTION);
		if (each->kind >= REFERENCE_ADDRESS)
			mark(listing, each->to, MARK_TAKEN);
	}
}

const struct reference *listing_next_to(const struct listing *listing, uint64_t to,
					const struct reference *after)
{
	uint32_t i = after ? after->next : listing->buckets[bucket_of(listing, to)];
	while (i && listing->references[i].to != to)
		i = listing->references[i].next;
	return i ? &listing->references[i] : NULL;
}

/* A table ends where its entries stop making sense, or where the next thing begins. */
static void add_cases(struct listing *listing, uint64_t from, uint64_t table)
{
	int32_t offset;
	for (uint64_t at = table; at - table < CASES_MAX * sizeof(offset) &&
				  listing->reference_count < listing->object->content->length &&
				  object_read(listing->object, at, &offset, sizeof(offset)) &&
				  (listing_mark(listing, table + (uint64_t)offset) & MARK_FLOW) &&
				  (at == table || !listing_next_to(listing, at, NULL));
	     at += sizeof(offset))
		refer(listing, from, table + (uint64_t)offset, REFERENCE_CASE);
}

static void find_cases(struct listing *listing)
{
	size_t count = listing->reference_count;
	for (size_t i = 1; convention.has_offset_tables && i < count; i++) {
		struct reference each = listing->references[i];
		if (each.kind == REFERENCE_ADDRESS && each.to % 4 == 0 &&
		    !(listing_mark(listing, each.to) & MARK_FLOW))
			add_cases(listing, each.from, each.to);
	}
	index_references(listing, count);
}

void listing_make(const struct object *object, struct listing *out)
{
	*out = (struct listing){ object, decoder_new(object->header->e_type == ET_EXEC) };
	if (object->code_count)
		out->span = (struct range){ object->code[0].start,
					    object->code[object->code_count - 1].end };
	out->marks = xcalloc(out->span.end - out->span.start + 1, 1);
	refer(out, 0, 0, REFERENCE_LOAD);
	object_each_function(object, mark_function, out);
	mark(out, object->header->e_entry, MARK_FUNCTION);
	for (size_t i = 0; i < object->symbol_count; i++)
		if (object->symbols[i].st_shndx != SHN_UNDEF &&
		    ELF64_ST_BIND(object->symbols[i].st_info) != STB_LOCAL &&
		    ELF64_ST_TYPE(object->symbols[i].st_info) != STT_TLS)
			mark(out, object->symbols[i].st_value, MARK_EXPORTED);
	object_each_pointer(object, add_pointer, out);
	array_sort(out->imports, out->import_count, sizeof(*out->imports), by_address);
	for (size_t i = 0; i < object->code_count; i++) {
		mark(out, object->code[i].start, MARK_FUNCTION);
		sweep(out, object->code[i]);
	}
	mark_ends(out);

	out->bucket_count = out->reference_count;
	out->buckets = xcalloc(out->bucket_count, sizeof(*out->buckets));
	index_references(out, 1);
	find_cases(out);
	for (uint64_t at = out->span.start; at < out->span.end; at++)
		if (listing_mark(out, at) & MARK_FUNCTION)
			*APPEND(out->functions, out->function_count) = at;
}

void listing_free(struct listing *listing)
{
	decoder_free(listing->decoder);
	free(listing->marks);
	free(listing->references);
	free(listing->buckets);
	free(listing->imports);
	free(listing->functions);
	free(listing->dead_ends);
}

uint64_t listing_previous(const struct listing *listing, uint64_t address)
{
	for (uint64_t back = 1; back <= INSTRUCTION_MAX; back++)
		if (listing_mark(listing, address - back) & MARK_FLOW)
			return address - back;
	return 0;
}

size_t listing_function(const struct listing *listing, uint64_t address)
{
	size_t low = 0, high = listing->function_count;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		*(listing->functions[middle] <= address ? &low : &high) = middle;
	}
	return low;
}

struct range listing_extent(const struct listing *listing, size_t function)
{
	return (struct range){ listing->functions[function],
			       function + 1 < listing->function_count
				       ? listing->functions[function + 1]
				       : listing->span.end };
}

bool listing_falls_into(const struct listing *listing, uint64_t address)
{
	uint64_t at = listing_previous(listing, address);
	while (listing_is(listing, at, FLOW_PADDING) && !listing_next_to(listing, at, NULL) &&
	       !(listing_mark(listing, at) & MARK_FUNCTION))
		at = listing_previous(listing, at);
	/* A compiler ends a function with a call only if that never returns. */
	if (listing_is(listing, at, FLOW_CALL))
		return !(listing_mark(listing, address) & MARK_FUNCTION);
	return at && (listing_mark(listing, at) & MARK_FLOW) <= FLOW_BRANCH + 1;
}
