#include "tracer/traced_code.h"

#include "base/alloc.h"
#include "base/text.h"

static int by_path(const void *a, const void *b)
{
	const struct program *left = a, *right = b;
	int order = strcmp(left->path, right->path);
	return order ? order : strcmp(left->alias, right->alias);
}

/* A program that ran under several names keeps its mapped files with the first of them. */
static struct program *first_of(const struct traced_code *code, const char *path)
{
	for (size_t i = 0; i < code->program_count; i++)
		if (text_equal(code->programs[i].path, path))
			return &code->programs[i];
	return NULL;
}

static void add_program(struct traced_code *code, char *path, char *alias)
{
	struct program like = { path, alias };
	if (code->program_count &&
	    bsearch(&like, code->programs, code->program_count, sizeof(like), by_path))
		return;
	struct program *first = first_of(code, path);
	struct strv mapped = first ? first->mapped : (struct strv){ 0 };
	if (first)
		first->mapped = (struct strv){ 0 };
	*APPEND(code->programs, code->program_count) =
		(struct program){ xstrdup(path), xstrdup(alias) };
	array_sort(code->programs, code->program_count, sizeof(like), by_path);
	first_of(code, path)->mapped = mapped;
}

void traced_code_add(struct traced_code *code, uint32_t kind, const struct strv *texts)
{
	code->starts_programs |= kind == WIRE_STARTS;
	if (kind == WIRE_VIEW && texts->count == 3 && !code->view.count)
		strv_append(&code->view, texts);
	if (texts->count != 2)
		return;
	if (kind == WIRE_PROGRAM)
		add_program(code, texts->items[0], texts->items[1]);
	struct program *program = kind == WIRE_MAPPED ? first_of(code, texts->items[0]) : NULL;
	if (program)
		strv_add_unique(&program->mapped, texts->items[1]);
	else if (kind == WIRE_MAPPED)
		strv_addf(&code->hidden, "%s: loaded %s after its own file had gone",
			  texts->items[0], texts->items[1]);
	if (kind == WIRE_HIDDEN)
		strv_addf(&code->hidden, "%s: %s", texts->items[0], texts->items[1]);
}

void traced_code_free(struct traced_code *code)
{
	for (size_t i = 0; i < code->program_count; i++)
		program_free(&code->programs[i]);
	free(code->programs);
	strv_free(&code->view);
	strv_free(&code->hidden);
}

static int add_wanted(const struct view *view, struct reach_request request, struct reach *out,
		      struct error *err)
{
	AUTO(strv_free) struct strv names = *request.wanted;
	*request.wanted = (struct strv){ 0 };
	strv_sort(&names);
	STRV_EACH(name, &names) {
		AUTO(free) char *path = view_find_program(view, name);
		if (path)
			TRY(analyser_add(request.analyser, view, &(struct program){ path }, out,
					 err));
		else
			strv_add(request.wanted, name);
	}
	return 0;
}

int traced_code_reach(const struct traced_code *code, struct reach_request request,
		      struct reach *out, struct error *err)
{
	if (request.root < 0 || !code->view.count) {
		reach_add_cause(out, "the tracer could not give snug the workload's files");
		strv_free(request.wanted);
		return 0;
	}
	struct view view = { request.root, code->view.items[0], code->view.items[1],
			     code->view.items[2] };
	AUTO(reach_free) struct reach ran = { 0 };
	STRV_EACH(cause, &code->hidden)
		reach_add_cause(&ran, "%s", cause);
	for (size_t i = 0; i < code->program_count; i++) {
		struct program program = code->programs[i];
		program.mapped = first_of(code, program.path)->mapped;
		TRY(analyser_add(request.analyser, &view, &program, &ran, err));
	}
	if (!ran.unbounded.count)
		reach_check(&ran, request.seen);
	reach_merge(out, &ran);
	return add_wanted(&view, request, out, err);
}
