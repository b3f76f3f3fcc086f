#include "profile/reach/walk.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>

#define FRAMES_MAX 10
#define AHEAD 8UL

struct definition {
	uint32_t hash, member, export, next;
};

/* What the walk knows of a member. */
struct progress {
	struct step *parents; /* for each node, with `member` one higher; 0 if not reached yet */
	unsigned roles; /* those that it has acted on */
};

struct named {
	struct step at;
	const struct edge *edge;
};

struct walk {
	struct closure *closure;
	struct progress *members;
	size_t count;
	struct definition *definitions; /* the first is unused */
	size_t definition_count;
	uint32_t *buckets; /* each the latest definition with that hash, masked */
	size_t mask;
	struct step *queue; /* with room for every node */
	size_t queued, done, node_count;
	struct named *named; /* modules to look for once the queue is empty */
	size_t named_count;
	bool on_demand; /* all that is loaded for certain has been walked */
	bool reached[ABI_NUMBERS], unbounded;
};

static void walk_free(struct walk *walk)
{
	for (size_t i = 0; i < walk->count; i++)
		free(walk->members[i].parents);
	free(walk->members);
	free(walk->definitions);
	free(walk->buckets);
	free(walk->queue);
	free(walk->named);
}
AUTO_VALUE(struct walk, walk_free)

static const struct member *member_at(const struct walk *walk, struct step step)
{
	return &walk->closure->members[step.member];
}

/* A node that is its own parent begins a chain. */
static void reach_node(struct walk *walk, struct step step, struct step parent)
{
	struct step *known = &walk->members[step.member].parents[step.node];
	if (known->member)
		return;
	*known = (struct step){ parent.member + 1, parent.node };
	walk->queue[walk->queued++] = step;
}

static char *frame_text(const struct walk *walk, struct step step)
{
	const struct member *member = member_at(walk, step);
	const struct node *node = &member->outline->nodes[step.node];
	const char *file = path_base(member->path);
	if (step.node == ROOT_NODE)
		return xasprintf("%s%s", file, member->loaded ? "" : " (loaded on demand)");
	return xasprintf("%s+%#" PRIx64 "%s%s%s", file, node->address, node->name ? " (" : "",
			 member->outline->texts + node->name, node->name ? ")" : "");
}

/* Innermost first. Of each file on the way, it keeps where the chain enters and leaves it. */
static void add_chain(const struct walk *walk, struct step step, struct strv *out)
{
	uint32_t last_member = UINT32_MAX;
	while (out->count < FRAMES_MAX) {
		struct step parent = walk->members[step.member].parents[step.node];
		parent.member--;
		const struct outline *outline = member_at(walk, step)->outline;
		const struct edge *first = outline->edges + outline->nodes[step.node].first_edge;
		bool begins = parent.member == step.member && parent.node == step.node;
		bool enters = begins || parent.member != step.member;
		bool is_stub = out->count && !outline->nodes[step.node].name &&
			       first < outline_edges_end(outline, step.node) &&
			       outline_edges_end(outline, step.node)[-1].kind == EDGE_IMPORT &&
			       outline_edges_end(outline, step.node) - first <= 2;
		if (enters || (step.member != last_member && !is_stub)) {
			AUTO(free) char *frame = frame_text(walk, step);
			strv_add(out, frame);
			last_member = step.member;
		}
		if (begins)
			return;
		step = parent;
	}
}

static void add_call(struct walk *walk, struct step at, const struct edge *edge)
{
	struct sighting call = { { ABI_NATIVE, edge->number }, .verdict = SECCOMP_RET_ALLOW };
	if (edge->number >= ABI_NUMBERS || (edge->kind == EDGE_CALL && walk->reached[edge->number]))
		return;
	walk->reached[edge->number] |= edge->kind == EDGE_CALL;
	sighting_identify(&call);
	const struct argument *argument = argument_of(call.row);
	if (edge->kind == EDGE_CALL_WITH)
		call.call.args[argument->index] = call.value = edge->value & argument->mask;
	struct usage *calls = &walk->closure->reach->calls;
	if (!call.row || usage_find(calls, &call) ||
	    (edge->kind == EDGE_CALL_WITH && patterns_match(argument->harmless, call.value)))
		return;
	call.on_demand = walk->on_demand;
	call.program = xstrdup(walk->closure->name);
	add_chain(walk, at, &call.stack);
	usage_add(calls, &call);
	sighting_free(&call);
}

static void lose_bound(struct walk *walk, struct step at)
{
	AUTO(free) char *frame = frame_text(walk, at);
	if (!walk->unbounded)
		reach_add_cause(walk->closure->reach,
				"%s: %s makes a syscall whose number is not a constant",
				walk->closure->name, frame);
	walk->unbounded = true;
}

/* To every definition, so that neither versions nor the order of loading matter. */
static void bind(struct walk *walk, struct step at, const struct edge *edge)
{
	const char *name = member_at(walk, at)->outline->texts + edge->value;
	for (uint32_t i = walk->buckets[edge->number & walk->mask]; i;
	     i = walk->definitions[i].next) {
		const struct definition *each = &walk->definitions[i];
		if (each->hash != edge->number)
			continue;
		const struct outline *outline = walk->closure->members[each->member].outline;
		const struct export *export = &outline->exports[each->export];
		struct step target = { each->member, export->node };
		const char *defined = outline->texts + export->name;
		if (defined != name && strcmp(defined, name) != 0)
			continue;
		if (export->takes_number && edge->kind == EDGE_IMPORT)
			lose_bound(walk, at);
		reach_node(walk, target, at);
	}
}

/* A large library's graph is far bigger than the processor's caches, and the queue is known. */
static void fetch_ahead(const struct walk *walk)
{
	if (walk->done + 2 * AHEAD >= walk->queued)
		return;
	struct step near = walk->queue[walk->done + AHEAD],
		    far = walk->queue[walk->done + 2 * AHEAD];
	const struct outline *outline = member_at(walk, near)->outline;
	__builtin_prefetch(outline->edges + outline->nodes[near.node].first_edge);
	__builtin_prefetch(member_at(walk, far)->outline->nodes + far.node);
}

static void drain(struct walk *walk)
{
	while (walk->done < walk->queued) {
		fetch_ahead(walk);
		struct step at = walk->queue[walk->done++];
		OUTLINE_EACH(edge, member_at(walk, at)->outline, at.node)
		{
			if (edge->kind == EDGE_NODE)
				reach_node(walk, (struct step){ at.member, edge->value }, at);
			else if (edge->kind == EDGE_UNBOUNDED)
				lose_bound(walk, at);
			else if (edge->kind == EDGE_SHELL)
				walk->closure->starts_shell = true;
			else if (edge->kind < EDGE_IMPORT)
				add_call(walk, at, edge);
			else if (edge->kind < EDGE_NEEDED)
				bind(walk, at, edge);
			else if (edge->kind != EDGE_NEEDED)
				*APPEND(walk->named, walk->named_count) =
					(struct named){ at, edge };
		}
	}
}

static void index_definitions(struct walk *walk, size_t first)
{
	size_t count = walk->definition_count;
	if (!walk->buckets || count > walk->mask) {
		while (walk->mask < 2 * count)
			walk->mask = 2 * walk->mask + 1;
		free(walk->buckets);
		walk->buckets = xcalloc(walk->mask + 1, sizeof(*walk->buckets));
		first = 1;
	}
	for (size_t i = first; i < count; i++) {
		uint32_t *bucket = &walk->buckets[walk->definitions[i].hash & walk->mask];
		walk->definitions[i].next = *bucket;
		*bucket = (uint32_t)i;
	}
}

static void meet_members(struct walk *walk)
{
	size_t first = walk->definition_count, count = first;
	for (size_t i = walk->count; i < walk->closure->count; i++) {
		count += walk->closure->members[i].outline->head->export_count;
		walk->node_count += walk->closure->members[i].outline->head->node_count;
	}
	walk->queue = xreallocarray(walk->queue, walk->node_count + 1, sizeof(*walk->queue));
	walk->definitions = xreallocarray(walk->definitions, count, sizeof(*walk->definitions));
	while (walk->count < walk->closure->count) {
		uint32_t index = (uint32_t)walk->count;
		const struct outline *outline = walk->closure->members[index].outline;
		APPEND(walk->members, walk->count)->parents =
			xcalloc(outline->head->node_count, sizeof(struct step));
		for (uint32_t i = 0; i < outline->head->export_count; i++)
			walk->definitions[walk->definition_count++] =
				(struct definition){ outline->exports[i].hash, index, i };
	}
	index_definitions(walk, first);
}

static void start_member(struct walk *walk, uint32_t index)
{
	const struct member *member = &walk->closure->members[index];
	const struct outline *outline = member->outline;
	struct step root = { index, ROOT_NODE };
	unsigned roles = member->roles & ~walk->members[index].roles;
	walk->members[index].roles = member->roles;
	reach_node(walk, root, member->cause);
	if (roles)
		reach_node(walk, (struct step){ index, outline->head->entry }, root);
	/* Whoever opens libc wants certain functions, and names them. */
	bool is_module = (roles & MEMBER_MODULE) && !(outline->head->traits & OUTLINE_LIBC);
	for (uint32_t i = 0; is_module && i < outline->head->export_count; i++) {
		struct step export = { index, outline->exports[i].node };
		if (outline->exports[i].takes_number)
			lose_bound(walk, export);
		reach_node(walk, export, root);
	}
	drain(walk);
	for (uint32_t i = 0; (roles & MEMBER_PROGRAM) && i < outline->head->node_count; i++)
		reach_node(walk, (struct step){ index, i }, root);
	drain(walk);
	if (member->loaded && (outline->head->traits & OUTLINE_FOREIGN_CALLS))
		reach_add_cause(walk->closure->reach, "%s: loaded %s, which can call any function",
				walk->closure->name, path_base(member->path));
}

int walk_closure(struct closure *closure, struct error *err)
{
	AUTO(walk_free) struct walk walk = { closure, .definition_count = 1 };
	for (size_t known = 0, named = 0;;) {
		TRY(closure_settle(closure, err));
		meet_members(&walk);
		if (!walk.count)
			return 0;
		/* From the entry first, which gives the chains that are easiest to follow. */
		struct step entry = { 0, closure->members->outline->head->entry };
		reach_node(&walk, entry, entry);
		drain(&walk);
		for (uint32_t i = 0; i < walk.count; i++)
			start_member(&walk, i);
		if (known == walk.count && named == walk.named_count)
			return 0;
		walk.on_demand = true;
		for (; known < walk.count; known++)
			TRY(closure_add_known_modules(closure, (uint32_t)known, err));
		for (; named < walk.named_count; named++)
			TRY(closure_add_named_modules(closure, walk.named[named].at,
						      walk.named[named].edge, err));
	}
}
