#include "profile/reach/code/sources.h"

#include "base/alloc.h"
#include "base/strv.h"

#include <search.h>

/* Past the steps of a file, a search, or one that stays in its function, a value is unknown. */
#define FILE_STEPS 20000000
#define SEARCH_STEPS 200000
#define LOCAL_STEPS 2000
#define RED_ZONE 128

struct computed_jump {
	uint64_t at;
	uint64_t table_from; /* what names its only table, or 0 if it may go by any */
};

struct function_facts {
	bool known;
	bool returns;
	unsigned stack_use;
	uint64_t leaked_from; /* before this, no callee can know an address on the stack */
	struct computed_jump *computed_jumps;
	size_t computed_jump_count;
};

/* The wanted value is `addend` more than what `place` holds just before `at`. */
struct state {
	uint64_t at;
	struct place place;
	uint64_t addend;
};

struct search {
	struct tracker *tracker;
	const struct listing *listing;
	bool local;
	bool nested; /* it serves another search, and starts none itself */
	void *visited;
	struct state **queue;
	size_t count;
	struct sources *out;
};

static void run(struct search search, uint64_t at, struct place place);

static void found(struct search *search, struct source source)
{
	*APPEND(search->out->items, search->out->count) = source;
}

static int compare(const void *a, const void *b)
{
	const struct state *left = a, *right = b;
	if (left->at != right->at)
		return left->at < right->at ? -1 : 1;
	if (left->place.offset != right->place.offset)
		return left->place.offset < right->place.offset ? -1 : 1;
	return 2 * (left->place.reg - right->place.reg) + left->place.memory - right->place.memory;
}

static void enqueue(struct search *search, struct state state)
{
	struct state *const *before = tfind(&state, &search->visited, compare);
	if (before && (*before)->addend == state.addend)
		return;
	bool is_gone = state.place.memory && state.place.reg == convention.stack &&
		       state.place.offset < -RED_ZONE;
	if (before || is_gone || ++search->tracker->steps > FILE_STEPS ||
	    search->count >= (search->local ? LOCAL_STEPS : SEARCH_STEPS)) {
		found(search, (struct source){ SOURCE_UNKNOWN, state.at });
		return;
	}
	struct state *copy = *APPEND(search->queue, search->count) = xcalloc(1, sizeof(*copy));
	*copy = state;
	if (!tsearch(copy, &search->visited, compare))
		abort();
}

static bool never_returns(const struct import *import)
{
	return import &&
	       texts_contain(TEXTS("abort", "exit", "_exit", "__stack_chk_fail", "__assert_fail",
				   "__cxa_throw", "_Unwind_Resume", "longjmp", "__longjmp_chk"),
			     import->name);
}

static struct computed_jump computed_jump_at(const struct listing *listing, uint64_t jump)
{
	uint64_t at = jump;
	for (int i = 1; i < SWITCH_LENGTH; i++) {
		if (listing_next_to(listing, at, NULL) || !(at = listing_previous(listing, at)))
			return (struct computed_jump){ jump };
	}
	bool is_switch = decode_switch(listing->decoder, listing_bytes(listing, at));
	return (struct computed_jump){ jump, is_switch ? at : 0 };
}

/* Notes what one instruction says of its function. */
static void learn(const struct listing *listing, struct range extent, uint64_t at,
		  struct function_facts *facts, bool *leaves_for_good)
{
	struct bytes bytes = listing_bytes(listing, at);
	struct instruction it = decode(listing->decoder, bytes);
	facts->stack_use |= decode_stack_use(listing->decoder, bytes);
	*leaves_for_good |= extent.end - extent.start <= 32 &&
			    never_returns(listing_import(listing, it.mentions[0]));
	if (it.flow == FLOW_JUMP && !it.target)
		*APPEND(facts->computed_jumps, facts->computed_jump_count) =
			computed_jump_at(listing, at);
	facts->returns |=
		it.flow == FLOW_RETURN || ((it.flow == FLOW_JUMP || it.flow == FLOW_BRANCH) &&
					   (it.target < extent.start || it.target >= extent.end));
}

/* The lowest address that may run after one on the stack was taken. */
static uint64_t find_leak(const struct listing *listing, struct range extent, unsigned stack_use)
{
	unsigned leaks = STACK_LEAKS | (stack_use & STACK_MAKES_FRAME ? STACK_LEAKS_FRAME : 0);
	uint64_t first = stack_use & leaks ? extent.start : extent.end;
	while (first < extent.end &&
	       !((listing_mark(listing, first) & MARK_FLOW) &&
		 (decode_stack_use(listing->decoder, listing_bytes(listing, first)) & leaks)))
		first++;
	for (uint64_t at = extent.end - 1; at > first; at--) {
		if (!listing_is(listing, at, FLOW_JUMP) && !listing_is(listing, at, FLOW_BRANCH))
			continue;
		uint64_t to = decode(listing->decoder, listing_bytes(listing, at)).target;
		if (to < extent.start || to >= extent.end)
			return extent.start;
		/* Go starts a function again, with a new frame, once its stack has grown. */
		if (to < first && !(to == extent.start && listing->object->go_table.start))
			first = to;
	}
	return first;
}

static const struct function_facts *facts_at(struct tracker *tracker, uint64_t address)
{
	const struct listing *listing = tracker->listing;
	if (!tracker->facts)
		tracker->facts = xcalloc(listing->function_count, sizeof(*tracker->facts));
	size_t function = listing_function(listing, address);
	struct function_facts *facts = &tracker->facts[function];
	if (facts->known)
		return facts;
	struct range extent = listing_extent(listing, function);
	bool leaves_for_good = false;
	decoder_restart(listing->decoder);
	for (uint64_t at = extent.start; at < extent.end; at++)
		if (listing_mark(listing, at) & MARK_FLOW)
			learn(listing, extent, at, facts, &leaves_for_good);
	facts->returns |= listing_falls_into(listing, extent.end);
	facts->returns &= !(leaves_for_good && facts->computed_jump_count == 1);
	for (size_t i = 0; i < listing->dead_end_count; i++)
		facts->returns &= listing->dead_ends[i] != extent.start;
	facts->leaked_from = find_leak(listing, extent, facts->stack_use);
	facts->known = true;
	return facts;
}

static bool is_on_stack(struct search *search, uint64_t at, struct place place)
{
	return place.reg == convention.stack ||
	       (place.reg == convention.frame &&
		(facts_at(search->tracker, at)->stack_use & STACK_MAKES_FRAME));
}

/* Gives whether a register holds one of some constants, as far as its own function shows. */
static bool find_constants(struct search *search, uint64_t at, int16_t reg, struct sources *out)
{
	if (!search->nested)
		run((struct search){ search->tracker, .local = true, .nested = true, .out = out },
		    at, (struct place){ reg });
	bool all = out->count > 0;
	for (size_t i = 0; i < out->count; i++)
		all &= out->items[i].kind == SOURCE_CONSTANT;
	return all;
}

static void found_masked(struct search *search, uint64_t at, struct operand operand,
			 uint64_t addend)
{
	AUTO(sources_free) struct sources inputs = {};
	bool known = find_constants(search, at, operand.place.reg, &inputs);
	for (size_t i = 0; known && i < inputs.count; i++)
		found(search, (struct source){ SOURCE_CONSTANT, at,
					       (inputs.items[i].value & operand.value) + addend });
	if (!known)
		found(search, (struct source){ SOURCE_UNKNOWN, at });
}

/* Some processors first put a global's page in a register. */
static void found_load(struct search *search, uint64_t at, struct place place, uint64_t addend)
{
	AUTO(sources_free) struct sources bases = {};
	bool global = find_constants(search, at, place.reg, &bases);
	for (size_t i = 0; global && !addend && i < bases.count; i++)
		found(search, (struct source){ SOURCE_GLOBAL, at,
					       bases.items[i].value + (uint64_t)place.offset });
	if (!global || addend)
		found(search,
		      (struct source){ addend ? SOURCE_UNKNOWN : SOURCE_FIELD, at, 0, place });
}

static void follow(struct search *search, uint64_t at, struct operand operand, uint64_t addend)
{
	if (operand.kind == OPERAND_CONSTANT)
		found(search, (struct source){ SOURCE_CONSTANT, at, operand.value + addend });
	else if (operand.kind == OPERAND_GLOBAL && !addend)
		found(search, (struct source){ SOURCE_GLOBAL, at, operand.value });
	else if (operand.kind == OPERAND_MASKED)
		found_masked(search, at, operand, addend);
	else if (operand.kind != OPERAND_PLACE)
		found(search, (struct source){ SOURCE_UNKNOWN, at });
	else if (operand.place.memory && !is_on_stack(search, at, operand.place))
		found_load(search, at, operand.place, addend);
	else
		enqueue(search, (struct state){ at, operand.place, addend + operand.value });
}

/* A Go function ends in a call that moves its stack, and then starts again. */
static bool grows_stack(const struct listing *listing, uint64_t call)
{
	if (!listing->object->go_table.start)
		return false;
	struct range extent = listing_extent(listing, listing_function(listing, call));
	uint64_t at = call + 1;
	while (at < extent.end && (listing_mark(listing, at) & MARK_FLOW) <= FLOW_PADDING + 1)
		at++;
	return listing_is(listing, at, FLOW_JUMP) &&
	       decode(listing->decoder, listing_bytes(listing, at)).target == extent.start;
}

/* Code reads no register after a call unless it holds a result, or was left alone. */
static void cross_call(struct search *search, uint64_t call, struct state state)
{
	const struct listing *listing = search->listing;
	struct instruction it = decode(listing->decoder, listing_bytes(listing, call));
	if (it.target ? listing_mark(listing, it.target) &&
				!facts_at(search->tracker, it.target)->returns
		      : never_returns(listing_import(listing, it.mentions[0])))
		return;
	bool changed = state.place.memory ? call >= facts_at(search->tracker, call)->leaked_from &&
						    !grows_stack(listing, call)
					  : state.place.reg == convention.results[0] ||
						    state.place.reg == convention.results[1] ||
						    listing->object->go_table.start;
	follow(search, call, changed ? (struct operand){} : operand_place(state.place, 0),
	       state.addend);
}

/* From the instruction at `from` to the state's, by a jump if `taken`. */
static void step_back(struct search *search, uint64_t from, bool taken, struct state state)
{
	const struct listing *listing = search->listing;
	uint64_t value;
	if (listing_is(listing, from, FLOW_CALL)) {
		cross_call(search, from, state);
	} else if (listing_is(listing, from, FLOW_BRANCH) && !state.place.memory &&
		   !listing_next_to(listing, from, NULL) &&
		   decode_equality(listing->decoder,
				   listing_bytes(listing, listing_previous(listing, from)), taken,
				   state.place.reg, &value)) {
		follow(search, from, operand_constant(value), state.addend);
	} else {
		struct operands before =
			decode_effect(listing->decoder, listing_bytes(listing, from), state.place);
		for (size_t i = 0; i < before.count; i++)
			follow(search, from, before.items[i], state.addend);
	}
}

/* Those that may go by the table that `table_from` names, or with 0 all. Gives whether any does. */
static bool from_computed_jumps(struct search *search, uint64_t table_from, struct state state)
{
	const struct function_facts *facts =
		facts_at(search->tracker, table_from ? table_from : state.at);
	bool any = false;
	for (size_t i = 0; i < facts->computed_jump_count; i++) {
		struct computed_jump jump = facts->computed_jumps[i];
		if (table_from && jump.table_from && jump.table_from != table_from)
			continue;
		enqueue(search, (struct state){ jump.at, state.place, state.addend });
		any = true;
	}
	return any;
}

/* The same place as a caller sees it. */
static struct place at_call(struct place place)
{
	if (place.memory)
		place.offset = (int32_t)((uint32_t)place.offset -
					 (uint32_t)convention.return_address_size);
	return place;
}

static void found_entry(struct search *search, enum source_kind kind, struct state state)
{
	found(search, (struct source){ state.addend || search->local ? SOURCE_UNKNOWN : kind,
				       state.at, 0, at_call(state.place) });
}

/* Any number may happen to equal such an address, but no function begins there. */
static bool is_midway(const struct listing *listing, uint64_t at)
{
	uint64_t before = listing_previous(listing, at);
	return !(listing_mark(listing, at) & MARK_FUNCTION) &&
	       (listing->object->go_table.start || listing_is(listing, before, FLOW_ON) ||
		listing_is(listing, before, FLOW_BRANCH));
}

static void visit(struct search *search, struct state state)
{
	const struct listing *listing = search->listing;
	unsigned mark = listing_mark(listing, state.at);
	bool falls = listing_falls_into(listing, state.at), entered = falls;
	if (falls)
		step_back(search, listing_previous(listing, state.at), false, state);
	REFERENCES_EACH(each, listing, state.at)
	{
		entered |= each->kind <= REFERENCE_JUMP;
		if (each->kind == REFERENCE_JUMP)
			step_back(search, each->from, true, state);
		else if (each->kind == REFERENCE_CASE)
			entered |= from_computed_jumps(search, each->from, state);
		else if (each->kind == REFERENCE_CALL && search->local)
			found_entry(search, SOURCE_UNKNOWN, state);
		else if (each->kind == REFERENCE_CALL)
			enqueue(search,
				(struct state){ each->from, at_call(state.place), state.addend });
	}
	if (mark & MARK_EXPORTED)
		found_entry(search, SOURCE_EXPORT, state);
	if (!(mark & MARK_TAKEN) && (entered || (mark & MARK_EXPORTED)))
		return;
	/* A label that a computed jump leads to, or else a function that a pointer does. */
	bool is_label = !(mark & MARK_FUNCTION) && from_computed_jumps(search, 0, state);
	if ((mark & MARK_TAKEN) ? !entered || !(is_label || is_midway(listing, state.at))
				: !is_label)
		found_entry(search,
			    mark & (MARK_TAKEN | MARK_FUNCTION) ? SOURCE_TAKEN : SOURCE_UNKNOWN,
			    state);
}

static void run(struct search search, uint64_t at, struct place place)
{
	search.listing = search.tracker->listing;
	enqueue(&search, (struct state){ at, place });
	for (size_t i = 0; i < search.count; i++)
		visit(&search, *search.queue[i]);
	tdestroy(search.visited, free);
	free(search.queue);
}

void sources_find(struct tracker *tracker, uint64_t at, struct place place, struct sources *out)
{
	run((struct search){ tracker, .out = out }, at, place);
}

void sources_find_locally(struct tracker *tracker, uint64_t at, struct place place,
			  struct sources *out)
{
	run((struct search){ tracker, .local = true, .out = out }, at, place);
}

bool sources_calls_through(struct tracker *tracker, uint64_t at, uint64_t slot)
{
	const struct listing *listing = tracker->listing;
	struct operand target = decode_target(listing->decoder, listing_bytes(listing, at));
	AUTO(sources_free) struct sources sources = {};
	if (target.kind == OPERAND_PLACE &&
	    (!target.place.memory || target.place.reg == convention.stack))
		sources_find_locally(tracker, at, target.place, &sources);
	bool through = target.kind == OPERAND_GLOBAL && target.value == slot;
	for (size_t i = 0; i < sources.count; i++)
		through |= sources.items[i].kind == SOURCE_GLOBAL && sources.items[i].value == slot;
	return through;
}

void sources_free(struct sources *sources)
{
	free(sources->items);
}

void tracker_free(struct tracker *tracker)
{
	for (size_t i = 0; tracker->facts && i < tracker->listing->function_count; i++)
		free(tracker->facts[i].computed_jumps);
	free(tracker->facts);
}
