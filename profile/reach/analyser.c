#include "profile/reach/analyser.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/reach/walk.h"

/* The kernel follows four scripts, and each may go through env. */
#define SCRIPTS_MAX 8

struct result {
	char *key;
	struct reach reach;
	bool starts_shell;
};

struct analyser {
	struct store *store;
	struct result *results;
	size_t count;
};

struct job {
	struct analyser *analyser;
	const struct view *view;
	const char *name; /* of the program or script that was asked for */
	struct reach *out;
	bool with_shell;
};

static const struct program unseen;

struct analyser *analyser_new(struct waiter waiter)
{
	struct analyser *analyser = xcalloc(1, sizeof(*analyser));
	analyser->store = store_new(waiter);
	return analyser;
}

void analyser_free(struct analyser *analyser)
{
	if (!analyser)
		return;
	for (size_t i = 0; i < analyser->count; i++) {
		free(analyser->results[i].key);
		reach_free(&analyser->results[i].reach);
	}
	free(analyser->results);
	store_free(analyser->store);
	free(analyser);
}

void program_free(struct program *program)
{
	free(program->path);
	strv_free(&program->aliases);
	strv_free(&program->mapped);
}

/* Sorted, since threads load in any order and the result must not show that. */
static int add_mapped(struct closure *closure, const struct strv *mapped, struct error *err)
{
	AUTO(strv_free) struct strv sorted = {};
	strv_append(&sorted, mapped);
	strv_sort(&sorted);
	STRV_EACH(path, &sorted) {
		struct member like = { .loaded = true, .rank = 1 };
		while (!text_equal(mapped->items[like.rank - 1], path))
			like.rank++;
		TRY(closure_add(closure, path, like, err));
	}
	return 0;
}

static int walk_once(struct job job, struct closure *closure, struct error *err)
{
	struct analyser *analyser = job.analyser;
	struct buf key = {};
	buf_puts(&key, job.name);
	STRV_EACH(alias, &closure->aliases)
		buf_printf(&key, "\n%s", alias);
	for (struct member *each = closure->members; each < closure->members + closure->count;
	     each++) {
		if (each->rank && !each->mapped_for_another)
			each->roles |= MEMBER_MODULE;
		buf_printf(&key, "\n%p %u %s", (void *)each->stored, each->roles, each->path);
	}
	AUTO(free) char *text = buf_take(&key);
	for (size_t i = 0; i < analyser->count; i++) {
		if (text_equal(analyser->results[i].key, text)) {
			reach_merge(job.out, &analyser->results[i].reach);
			closure->starts_shell = analyser->results[i].starts_shell;
			return 0;
		}
	}
	struct result *result = APPEND(analyser->results, analyser->count);
	result->key = MOVE(text);
	closure->reach = &result->reach;
	TRY(walk_closure(closure, err));
	result->starts_shell = closure->starts_shell;
	reach_merge(job.out, &result->reach);
	return 0;
}

/* The program that `env` is to start, or NULL. */
static char *program_of_env(const struct view *view, const char *line)
{
	AUTO(strv_free) struct strv words = {};
	strv_split(&words, line, " \t");
	STRV_EACH(word, &words) {
		char *path =
			*word == '-' || strchr(word, '=') ? NULL : view_find_program(view, word);
		if (path)
			return path;
	}
	return NULL;
}

static int add_file(struct job job, const char *path, const struct program *program, unsigned depth,
		    struct error *err);

static int add_script(struct job job, const struct outline *script, unsigned depth,
		      struct error *err)
{
	const char *interpreter = script->texts + script->head->interpreter;
	bool by_env = text_equal(path_base(interpreter), "env");
	AUTO(free)
	char *next =
		by_env ? program_of_env(job.view, script->texts + script->head->argument) : NULL;
	if (depth >= SCRIPTS_MAX || (by_env && !next)) {
		reach_add_cause(job.out, "%s: its first line leads to no interpreter", job.name);
		return 0;
	}
	TRY(add_file(job, interpreter, &unseen, depth + 1, err));
	return next ? add_file(job, next, &unseen, depth + 1, err) : 0;
}

static int add_file(struct job job, const char *path, const struct program *program, unsigned depth,
		    struct error *err)
{
	AUTO(closure_free)
	struct closure closure = { job.analyser->store, job.view, job.name, job.out };
	int found = closure_add(&closure, path,
				(struct member){ .roles = MEMBER_PROGRAM, .loaded = true }, err);
	if (found <= 0)
		return found;
	TRY(add_mapped(&closure, &program->mapped, err));
	const struct outline *outline;
	TRY(store_await(closure.store, closure.members->stored, &outline, err));
	if (outline->head->traits & OUTLINE_SCRIPT)
		return add_script(job, outline, depth, err);
	job.out->compat |= (outline->head->traits & OUTLINE_COMPAT) != 0;

	if (outline->head->interpreter)
		TRY(closure_add(&closure, outline->texts + outline->head->interpreter,
				(struct member){ .roles = MEMBER_LOADER, .loaded = true }, err));
	TRY(closure_init(&closure, err));
	TRY(closure_settle(&closure, err));
	strv_add(&closure.aliases, closure.members->path, path);
	strv_append(&closure.aliases, &program->aliases);
	strv_sort(&closure.aliases);
	TRY(walk_once(job, &closure, err));

	AUTO(free)
	char *shell = closure.starts_shell && job.with_shell
			      ? view_find_program(job.view, SHELL_PATH)
			      : NULL;
	job.with_shell = false;
	return shell ? add_file(job, shell, &unseen, 0, err) : 0;
}

int analyser_add(struct analyser *analyser, const struct view *view, const struct program *program,
		 bool with_shell, struct reach *out, struct error *err)
{
	return add_file((struct job){ analyser, view, program->path, out, with_shell },
			program->path, program, 0, err);
}
