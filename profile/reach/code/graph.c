#include "profile/reach/code/graph.h"

#include "base/alloc.h"
#include "base/text.h"

#define NAME_SHOWN_MAX 120

static void name_node(uint64_t address, const char *name, void *context)
{
	struct graph *graph = context;
	if (!name || !(listing_mark(graph->listing, address) & MARK_FUNCTION))
		return;
	/* Of several names for one function, the plainest. */
	struct node *node = &graph->draft->nodes[graph_node(graph, address)];
	AUTO(free) char *shown = xstrndup(name, NAME_SHOWN_MAX);
	if (!node->name || strlen(shown) < strlen(graph->draft->texts.data + node->name))
		node->name = draft_text(graph->draft, shown);
}

static void add_nodes(struct graph *graph)
{
	struct draft *draft = graph->draft;
	const struct listing *listing = graph->listing;
	for (size_t i = 0; i < listing->function_count; i++) {
		APPEND(draft->nodes, draft->head.node_count)->address = listing->functions[i];
		if (i && listing_falls_into(listing, listing->functions[i]))
			draft_edge(draft, (uint32_t)i,
				   (struct edge){ EDGE_NODE, .value = (uint32_t)i + 1 });
		/* Go finds methods by offsets, and its linker has dropped those that it cannot. */
		if (graph->object->go_table.start)
			draft_edge(draft, ROOT_NODE,
				   (struct edge){ EDGE_NODE, .value = (uint32_t)i + 1 });
	}
	object_each_function(graph->object, name_node, graph);
	if (listing_mark(listing, graph->object->header->e_entry))
		draft->head.entry = graph_node(graph, graph->object->header->e_entry);
}

static void add_references(struct graph *graph)
{
	const struct listing *listing = graph->listing;
	AUTO(free) uint32_t *last_from = xcalloc(graph->draft->head.node_count, sizeof(*last_from));
	for (size_t i = 1; i < listing->reference_count; i++) {
		const struct reference *each = &listing->references[i];
		if (each->kind == REFERENCE_LOAD || !(listing_mark(listing, each->to) & MARK_FLOW))
			continue;
		uint32_t to = graph_node(graph, each->to),
			 from = each->kind == REFERENCE_POINTER ? ROOT_NODE
								: graph_node(graph, each->from);
		if (from != to && last_from[to] != from + 1)
			draft_edge(graph->draft, from, (struct edge){ EDGE_NODE, .value = to });
		last_from[to] = from + 1;
	}
}

static void add_imports(struct graph *graph)
{
	const struct listing *listing = graph->listing;
	for (size_t i = 0; i < listing->import_count; i++) {
		const struct import *import = &listing->imports[i];
		struct edge edge = { text_equal(import->name, "syscall") ? EDGE_NUMBERED_IMPORT
									 : EDGE_IMPORT,
				     .value = draft_text(graph->draft, import->name) };
		uint32_t last = ROOT_NODE;
		REFERENCES_EACH(each, listing, import->at)
		if (each->kind != REFERENCE_POINTER && graph_node(graph, each->from) != last)
			draft_edge(graph->draft, last = graph_node(graph, each->from), edge);
		if (!import->is_slot || last == ROOT_NODE)
			draft_edge(graph->draft, ROOT_NODE, edge);
	}
}

static void add_exports(struct graph *graph)
{
	struct draft *draft = graph->draft;
	for (size_t i = 0; i < graph->object->symbol_count; i++) {
		const Elf64_Sym *symbol = &graph->object->symbols[i];
		const char *name = object_name(graph->object, symbol->st_name);
		if (symbol->st_shndx != SHN_UNDEF &&
		    (listing_mark(graph->listing, symbol->st_value) & MARK_EXPORTED))
			*APPEND(draft->exports, draft->head.export_count) =
				(struct export){ draft_text(draft, name), SYMBOL_HASH(name),
						 graph_node(graph, symbol->st_value) };
	}
}

static bool has_symbol(const struct object *object, const char *const *names, bool defined)
{
	for (size_t i = 0; i < object->symbol_count; i++)
		if ((object->symbols[i].st_shndx != SHN_UNDEF) == defined &&
		    texts_contain(names, object_name(object, object->symbols[i].st_name)))
			return true;
	return false;
}

static uint32_t traits_of(const struct object *object)
{
	/* A static program shows no symbols, and glibc's holds a loader of its own. */
	const char *const *loaders = TEXTS("dlopen", "dlmopen", "lt_dlopen", "lt_dlopenext",
					   "g_module_open", "apr_dso_load", "uv_dlopen");
	bool loads = has_symbol(object, loaders, false) || has_symbol(object, loaders, true) ||
		     (!object_tag(object, DT_NEEDED) && !object_tag(object, DT_SONAME) &&
		      !object->go_table.start);
	/* libffi alone is not enough: p11-kit and GObject use it for functions of their own. */
	bool foreign = (has_symbol(object, TEXTS("ffi_call"), false) &&
			has_symbol(object, TEXTS("dlsym"), false)) ||
		       has_symbol(object,
				  TEXTS("PyInit__ctypes", "PyInit__cffi_backend", "luaopen_ffi",
					"Java_com_sun_jna_Native_findSymbol",
					"Java_com_kenai_jffi_Foreign_dlsym"),
				  true);
	/* glibc is linked whole, and on x86-64 one instruction holds each address that it takes. */
	bool has_litter = decode_machine == EM_X86_64 &&
			  has_symbol(object, TEXTS("gnu_get_libc_version"), true) &&
			  object_tag(object, DT_SONAME);
	return OUTLINE_CODE | (has_litter ? OUTLINE_HAS_LITTER : 0) | (loads ? OUTLINE_LOADS : 0) |
	       (foreign ? OUTLINE_FOREIGN_CALLS : 0) |
	       (has_symbol(object, TEXTS("Py_Initialize"), true) ? OUTLINE_PYTHON : 0) |
	       (has_symbol(object, TEXTS("__libc_start_main"), true) ? OUTLINE_LIBC : 0) |
	       (has_symbol(object, TEXTS("_dl_debug_state", "__dls3"), true) ? OUTLINE_LOADER : 0);
}

static void add_dynamic(const struct object *object, struct draft *draft)
{
	draft->head.traits = traits_of(object);
	draft->head.interpreter = draft_text(draft, object_interpreter(object));
	for (size_t i = 0; i < object->dynamic_count; i++) {
		int64_t tag = object->dynamic[i].d_tag;
		const char *text = object_name(object, object->dynamic[i].d_un.d_val);
		if (tag == DT_NEEDED || tag == DT_FILTER || tag == DT_AUXILIARY)
			draft_edge(draft, ROOT_NODE,
				   (struct edge){ tag == DT_AUXILIARY ? EDGE_LIBRARY : EDGE_NEEDED,
						  .value = draft_text(draft, text) });
		else if (tag == DT_SONAME)
			draft->head.soname = draft_text(draft, text);
		else if (tag == DT_RPATH)
			draft->head.rpath = draft_text(draft, text);
		else if (tag == DT_RUNPATH)
			draft->head.runpath = draft_text(draft, text);
	}
}

void graph_draw(const struct buf *content, struct draft *draft)
{
	AUTO(object_free) struct object object = {};
	bool compat = content->length > EI_CLASS && content->data[EI_CLASS] == ELFCLASS32;
	const char *problem = compat ? "is 32-bit code" : object_open(content, &object);
	if (problem) {
		draft->head.traits = compat ? OUTLINE_COMPAT : 0;
		draft->head.problem = draft_text(draft, problem);
		return;
	}
	AUTO(listing_free) struct listing listing;
	listing_make(&object, &listing);
	AUTO(tracker_free) struct tracker tracker = { &listing };
	struct graph graph = { draft, &object, &listing, &tracker };
	add_dynamic(&object, draft);
	add_nodes(&graph);
	add_references(&graph);
	add_imports(&graph);
	add_exports(&graph);
	graph_add_calls(&graph);
	graph_add_names(&graph);
}
