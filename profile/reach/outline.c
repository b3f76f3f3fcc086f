#include "profile/reach/outline.h"

#include "base/alloc.h"

#include <string.h>

#define RECENT_TEXTS (1 << 18)

struct draft_edge {
	uint32_t from;
	struct edge edge;
};

/* Against a block that a crash left with holes. Its length is a multiple of eight. */
static uint64_t checksum_of(const char *block, size_t length)
{
	uint64_t sum = length, word;
	for (size_t at = sizeof(sum); at < length; at += sizeof(word)) {
		memcpy(&word, block + at, sizeof(word));
		sum = (sum << 7 | sum >> 57) + word;
	}
	return sum;
}

static bool is_in_range(const struct outline *outline)
{
	const struct outline_head *head = outline->head;
	bool fine = head->entry < head->node_count && !outline->texts[head->text_length - 1];
	const uint32_t texts[] = { head->soname,      head->rpath,    head->runpath,
				   head->interpreter, head->argument, head->problem };
	for (size_t i = 0; i < COUNT(texts); i++)
		fine &= texts[i] < head->text_length;
	for (uint32_t i = 0, edge = 0; i < head->node_count; i++) {
		const struct node *node = &outline->nodes[i];
		fine &= node->first_edge >= edge && node->first_edge <= head->edge_count &&
			node->name < head->text_length;
		edge = node->first_edge;
	}
	for (const struct edge *edge = outline->edges; edge < outline->edges + head->edge_count;
	     edge++)
		fine &= edge->kind == EDGE_NODE
				? edge->value < head->node_count
				: edge->kind < EDGE_IMPORT || (edge->kind < EDGE_KINDS &&
							       edge->value < head->text_length);
	for (uint32_t i = 0; i < head->export_count; i++)
		fine &= outline->exports[i].name < head->text_length &&
			outline->exports[i].node < head->node_count;
	return fine;
}

bool outline_open(const struct buf *block, struct outline *out)
{
	const struct outline_head *head = (const void *)block->data;
	if (block->length < sizeof(*head) || !head->text_length || block->length % 8)
		return false;
	size_t edges = sizeof(*head) + head->node_count * sizeof(struct node);
	size_t exports = edges + head->edge_count * sizeof(struct edge);
	size_t texts = exports + head->export_count * sizeof(struct export);
	if (texts + head->text_length != block->length ||
	    head->checksum != checksum_of(block->data, block->length))
		return false;
	*out = (struct outline){ head, (const void *)(head + 1),
				 (const void *)(block->data + edges),
				 (const void *)(block->data + exports), block->data + texts };
	return is_in_range(out);
}

struct draft draft_new(void)
{
	struct draft draft = { .recent = xcalloc(RECENT_TEXTS, sizeof(uint32_t)) };
	(void)APPEND(draft.nodes, draft.head.node_count);
	buf_add(&draft.texts, "", 1);
	return draft;
}

uint32_t draft_text(struct draft *draft, const char *text)
{
	if (!text || !*text)
		return 0;
	uint32_t *at = &draft->recent[SYMBOL_HASH(text) % RECENT_TEXTS];
	if (strcmp(draft->texts.data + *at, text) != 0) {
		*at = (uint32_t)draft->texts.length;
		buf_add(&draft->texts, text, strlen(text) + 1);
	}
	return *at;
}

void draft_edge(struct draft *draft, uint32_t from, struct edge edge)
{
	if (edge.kind >= EDGE_IMPORT && edge.kind < EDGE_NEEDED)
		edge.number = SYMBOL_HASH(draft->texts.data + edge.value);
	*APPEND(draft->edges, draft->head.edge_count) = (struct draft_edge){ from, edge };
}

/* Groups the edges by node. The caller frees them. */
static struct edge *sort_edges(struct draft *draft)
{
	struct edge *sorted = xcalloc(draft->head.edge_count + 1U, sizeof(*sorted));
	for (uint32_t i = 0; i < draft->head.node_count; i++)
		draft->nodes[i].first_edge = 0;
	for (uint32_t i = 0; i < draft->head.edge_count; i++)
		draft->nodes[draft->edges[i].from].first_edge++;
	for (uint32_t i = 1; i < draft->head.node_count; i++)
		draft->nodes[i].first_edge += draft->nodes[i - 1].first_edge;
	for (uint32_t i = draft->head.edge_count; i-- > 0;)
		sorted[--draft->nodes[draft->edges[i].from].first_edge] = draft->edges[i].edge;
	return sorted;
}

/* The linker kept it for a reason, such as a table of offsets that only the program can read. */
static void adopt_orphans(struct draft *draft)
{
	AUTO(free) struct edge *edges = sort_edges(draft);
	const struct outline outline = { &draft->head, draft->nodes, edges };
	AUTO(free) bool *seen = xcalloc(draft->head.node_count, sizeof(*seen));
	AUTO(free)
	uint32_t *stack =
		xcalloc(2UL + draft->head.export_count + draft->head.edge_count, sizeof(*stack));
	size_t depth = 0;
	stack[depth++] = ROOT_NODE;
	stack[depth++] = draft->head.entry;
	for (uint32_t i = 0; i < draft->head.export_count; i++)
		stack[depth++] = draft->exports[i].node;
	while (depth) {
		uint32_t node = stack[--depth];
		if (seen[node])
			continue;
		seen[node] = true;
		OUTLINE_EACH(edge, &outline, node)
		if (edge->kind == EDGE_NODE)
			stack[depth++] = edge->value;
	}
	for (uint32_t node = 0; node < draft->head.node_count; node++)
		if (!seen[node])
			draft_edge(draft, ROOT_NODE, (struct edge){ EDGE_NODE, .value = node });
}

void draft_finish(struct draft *draft, struct buf *block)
{
	if (!(draft->head.traits & OUTLINE_HAS_LITTER))
		adopt_orphans(draft);
	AUTO(free) struct edge *edges = sort_edges(draft);
	while (draft->texts.length % 8)
		buf_add(&draft->texts, "", 1);
	struct outline_head *head = &draft->head;
	head->text_length = (uint32_t)draft->texts.length;
	buf_add(block, head, sizeof(*head));
	buf_add(block, draft->nodes, head->node_count * sizeof(*draft->nodes));
	buf_add(block, edges, head->edge_count * sizeof(*edges));
	buf_add(block, draft->exports, head->export_count * sizeof(*draft->exports));
	buf_add(block, draft->texts.data, draft->texts.length);
	head->checksum = checksum_of(block->data, block->length);
	memcpy(block->data, head, sizeof(*head));
}

void draft_free(struct draft *draft)
{
	free(draft->nodes);
	free(draft->exports);
	free(draft->edges);
	free(draft->recent);
	buf_free(&draft->texts);
}

void outline_of_problem(const char *problem, struct buf *block)
{
	AUTO(draft_free) struct draft draft = draft_new();
	draft.head.problem = draft_text(&draft, problem);
	draft_finish(&draft, block);
}
