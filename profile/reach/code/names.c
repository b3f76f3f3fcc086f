/* What a file's strings say that it may load, look up or start while it runs. */
#include "base/alloc.h"
#include "base/text.h"
#include "profile/reach/code/graph.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789"
#define PATH_CHARACTERS LETTERS DIGITS "/.+-"
#define SYMBOL_MAX 64
/* "libnss_%s.so" names a family, and "lib%s.so" every library that there is. */
#define PATTERN_PREFIX_MIN 5

static bool is_symbol(const char *text)
{
	size_t length = strspn(text, LETTERS DIGITS);
	return length > 2 && length <= SYMBOL_MAX && !text[length] && strchr(LETTERS, *text);
}

static bool is_folder(const char *text)
{
	const char *slash = *text == '/' ? strchr(text + 1, '/') : NULL;
	return slash && slash[1] && !text[strspn(text, PATH_CHARACTERS)];
}

/* With a * for each %s or %d. NULL if it is not a library's name. */
static char *library_pattern(const char *text)
{
	const char *base = strrchr(text, '/') ? strrchr(text, '/') + 1 : text;
	const char *suffix = strstr(base, ".so");
	if (!suffix || suffix == base || text[strspn(text, PATH_CHARACTERS "%")] ||
	    (suffix[3] && !strchr(".%", suffix[3])) ||
	    (strchr(text, '%') && strcspn(base, "%") < PATTERN_PREFIX_MIN))
		return NULL;
	struct buf pattern = {};
	for (const char *c = text; *c; c += *c == '%' && c[1] ? 2 : 1)
		buf_add(&pattern, *c == '%' ? "*" : c, 1);
	return buf_take(&pattern);
}

static void add_name(struct graph *graph, uint32_t node, enum edge_kind kind, const char *text)
{
	draft_edge(graph->draft, node,
		   (struct edge){ kind, .value = draft_text(graph->draft, text) });
}

static void add_constant_lookups(struct graph *graph, const char *function)
{
	AUTO(sources_free) struct sources names = {};
	graph_import_sources(graph, function, 1, &names);
	for (const struct source *each = names.items; each && each < names.items + names.count;
	     each++) {
		const char *name = each->kind == SOURCE_CONSTANT
					   ? object_text(graph->object, each->value)
					   : NULL;
		if (name)
			add_name(graph, graph_node(graph, each->at), EDGE_IMPORT, name);
		graph->looks_up_any |= !name;
	}
}

static uint32_t node_of(const struct graph *graph, const struct reference *reference)
{
	return reference->kind == REFERENCE_POINTER ? ROOT_NODE
						    : graph_node(graph, reference->from);
}

/* Any libc holds the shell's path, so that tells something only in a program without one. */
static void add_shell(struct graph *graph)
{
	const struct listing *listing = graph->listing;
	bool is_program = graph->draft->head.interpreter && !graph->draft->head.soname;
	for (size_t i = 1; i < listing->reference_count; i++) {
		const struct reference *each = &listing->references[i];
		if (each->kind < REFERENCE_LOAD)
			continue;
		const struct import *import = listing_import(listing, each->to);
		char text[sizeof(SHELL_PATH)];
		if (import ? texts_contain(TEXTS("system", "popen"), import->name)
			   : is_program &&
				     object_read(graph->object, each->to, text, sizeof(text)) &&
				     memcmp(text, SHELL_PATH, sizeof(text)) == 0)
			draft_edge(graph->draft, node_of(graph, each), (struct edge){ EDGE_SHELL });
	}
}

void graph_add_names(struct graph *graph)
{
	add_shell(graph);
	add_constant_lookups(graph, "dlsym");
	add_constant_lookups(graph, "dlvsym");
	graph->looks_up_any |= (graph->draft->head.traits & OUTLINE_LOADER) != 0;
	bool loads = graph->draft->head.traits & OUTLINE_LOADS;

	const struct listing *listing = graph->listing;
	for (size_t i = 1; (loads || graph->looks_up_any) && i < listing->reference_count; i++) {
		const struct reference *each = &listing->references[i];
		const char *text =
			each->kind >= REFERENCE_LOAD ? object_text(graph->object, each->to) : NULL;
		if (!text)
			continue;
		uint32_t node = node_of(graph, each);
		AUTO(free) char *library = loads ? library_pattern(text) : NULL;
		if (library)
			add_name(graph, node, EDGE_LIBRARY, library);
		else if (loads && is_folder(text))
			add_name(graph, node, EDGE_FOLDER, text);
		else if (graph->looks_up_any && is_symbol(text))
			add_name(graph, node, EDGE_LOOKUP, text);
	}
}
