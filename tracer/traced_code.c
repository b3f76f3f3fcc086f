#include "tracer/traced_code.h"

#include "base/alloc.h"
#include "base/text.h"

/* Finds the program, or adds it in its place. */
static struct program *program_at(struct traced_code *code, const char *path)
{
	size_t at = 0;
	while (at < code->program_count && strcmp(code->programs[at].path, path) < 0)
		at++;
	if (at < code->program_count && text_equal(code->programs[at].path, path))
		return &code->programs[at];
	(void)APPEND(code->programs, code->program_count);
	struct program *slot = &code->programs[at];
	memmove(slot + 1, slot, (code->program_count - 1 - at) * sizeof(*slot));
	*slot = (struct program){ xstrdup(path) };
	return slot;
}

void traced_code_add(struct traced_code *code, uint32_t kind, const struct strv *texts)
{
	code->starts_programs |= kind == WIRE_STARTS;
	if (kind == WIRE_VIEW && texts->count == 3 && !code->view.count)
		strv_append(&code->view, texts);
	if (texts->count != 2)
		return;
	if (kind == WIRE_PROGRAM)
		strv_add_unique(&program_at(code, texts->items[0])->aliases, texts->items[1]);
	if (kind == WIRE_MAPPED)
		strv_add_unique(&program_at(code, texts->items[0])->mapped, texts->items[1]);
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
	*request.wanted = (struct strv){};
	strv_sort(&names);
	STRV_EACH(name, &names) {
		AUTO(free) char *path = view_find_program(view, name);
		if (path)
			TRY(analyser_add(request.analyser, view, &(struct program){ path },
					 request.with_shell, out, err));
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
	AUTO(view_free)
	struct view view = { request.root, code->view.items[0], code->view.items[1],
			     code->view.items[2] };
	view_init(&view);
	AUTO(reach_free) struct reach ran = {};
	STRV_EACH(cause, &code->hidden)
		reach_add_cause(&ran, "%s", cause);
	for (size_t i = 0; i < code->program_count; i++)
		TRY(analyser_add(request.analyser, &view, &code->programs[i], request.with_shell,
				 &ran, err));
	if (!ran.unbounded.count)
		reach_check(&ran, request.seen);
	reach_merge(out, &ran);
	return add_wanted(&view, request, out, err);
}
