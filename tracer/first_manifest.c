#include "tracer/first_manifest.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "sandbox/project_sandbox.h"
#include "tracer/record_cases.h"

#include <sys/stat.h>

#define TRIAL_SECONDS 10
#define PARAMETERS_MAX 2

enum {
	READ_FILE,
	WRITE_FILE,
	RUN_SHELL
};

static const struct builtin {
	const char *name, *description;
	const char *parameters[PARAMETERS_MAX + 1];
} builtins[] = {
	[READ_FILE] = { "read_file", "Read a text file under /work.", { "path" } },
	[WRITE_FILE] = { "write_file", "Write a text file under /work.", { "path", "content" } },
	[RUN_SHELL] = { "run_shell", "Run one command in /work, without a shell.", { "command" } },
};

/* In the order of their tools. */
static const struct candidate {
	size_t tool;
	const char *args[PARAMETERS_MAX];
	const char *expect; /* NULL for a tool error */
	bool needs_program; /* so it is kept only if it was tried */
	bool needs_file; /* that the first argument names, with `expect` in it */
} candidates[] = {
	{ READ_FILE, { "a.txt" }, "hello", .needs_file = true },
	{ READ_FILE, { "missing" } },
	{ WRITE_FILE, { "a.txt", "hello" }, "wrote 5 bytes" },
	{ RUN_SHELL, { "no-such-command" } },
	{ RUN_SHELL, { "ls -la" }, "total", .needs_program = true },
	{ RUN_SHELL, { "mkdir -v made" }, "made", .needs_program = true },
	{ RUN_SHELL,
	  { "python3 -c \"print(open('out', 'w').write('hello') + 37)\"" },
	  "42",
	  .needs_program = true },
	{ RUN_SHELL,
	  { "node -e \"require('fs').writeFileSync('out', 'hello'); console.log(6 * 7)\"" },
	  "42",
	  .needs_program = true },
};

#define OWN_COMMAND COUNT(candidates)

struct draft {
	const char *reference, *engine;
	struct strv own_command; /* the image's; may be empty */
	bool dropped[OWN_COMMAND + 1]; /* each candidate, and then that command */
};

static void draft_free(struct draft *draft)
{
	strv_free(&draft->own_command);
}
AUTO_VALUE(struct draft, draft_free)

/* Returns its list of cases. */
static struct json_object *add_builtin(struct json_object *tools, const struct builtin *builtin)
{
	struct json_object *tool = json_set_object(tools, builtin->name);
	json_set_text(tool, "description", builtin->description);
	struct json_object *schema = json_set_object(tool, "parameters");
	json_set_text(schema, "type", "object");
	struct json_object *properties = json_set_object(schema, "properties");
	TEXTS_EACH(name, builtin->parameters)
		json_set_text(json_set_object(properties, name), "type", "string");
	json_set(schema, "required", json_fixed_texts(builtin->parameters));
	return json_set_array(tool, "cases");
}

static void add_case(struct json_object *cases, const struct candidate *candidate)
{
	struct json_object *entry = json_push(cases, json_object_new_object());
	struct json_object *args = json_set_object(entry, "args");
	for (size_t i = 0; i < PARAMETERS_MAX && candidate->args[i]; i++)
		json_set_text(args, builtins[candidate->tool].parameters[i], candidate->args[i]);
	if (candidate->needs_file)
		json_set_text(json_set_object(entry, "files"), candidate->args[0],
			      candidate->expect);
	if (candidate->expect)
		json_set_text(entry, "expect", candidate->expect);
	else
		json_set_bool(entry, "error", true);
}

static char *draft_text(const struct draft *draft)
{
	AUTO(json_object_put) struct json_object *root = json_object_new_object();
	json_set_text(root, "image", draft->reference);
	json_set_text(root, "entrypoint", "builtin");
	struct json_object *tools = json_set_object(root, "tools"), *cases[COUNT(builtins)] = {};
	for (size_t i = 0; i < COUNT(candidates); i++) {
		size_t tool = candidates[i].tool;
		if (draft->dropped[i])
			continue;
		if (!cases[tool])
			cases[tool] = add_builtin(tools, &builtins[tool]);
		add_case(cases[tool], &candidates[i]);
	}
	if (draft->own_command.count && !draft->dropped[OWN_COMMAND]) {
		struct json_object *own = json_set_object(tools, "main");
		json_set_text(own, "description", "The image's own command.");
		json_set(json_push(json_set_array(own, "cases"), json_object_new_object()), "argv",
			 json_texts(&draft->own_command));
	}
	if (draft->engine)
		json_set_text(root, "engine", draft->engine);
	return json_pretty(root);
}

static int use_draft(struct project *project, const struct draft *draft, struct error *err)
{
	AUTO(free) char *text = draft_text(draft);
	manifest_free(MOVE(project->manifest));
	return manifest_parse(text, strlen(text), &project->manifest, err);
}

/* With nothing dropped, the manifest's cases are in the order of `dropped`. */
static size_t position_of(const struct manifest *manifest, const struct case_ref *at)
{
	size_t position = at->number - 1;
	for (const struct tool *tool = manifest->tools; tool < at->tool; tool++)
		position += tool->case_count;
	return position;
}

static int drop_failing(struct draft *draft, const char *dir, struct engine_choice choice,
			struct error *err)
{
	AUTO(project_sandbox_close)
	struct project_sandbox box = { xcalloc(1, sizeof(struct project)) };
	*box.project = (struct project){ xstrdup(dir), .held = -1 };
	TRY(use_draft(box.project, draft, err));
	TRY(project_sandbox_open_engine(&box, choice, false, err));
	strv_append(&draft->own_command, &box.image->entrypoint);
	strv_append(&draft->own_command, &box.image->command);
	TRY(use_draft(box.project, draft, err));

	AUTO(recorded_tools_free) struct recorded_tools tools = {};
	AUTO(problems_free) struct problems problems = {};
	box.sandbox.limits.timeout = TRIAL_SECONDS;
	TRY(record_cases(box.project, &box.sandbox, false, &tools, &problems, err));
	for (size_t i = 0; i < problems.count; i++)
		draft->dropped[position_of(box.project->manifest, &problems.items[i].at)] = true;

	for (size_t i = 0; candidates[i].tool == READ_FILE; i++)
		if (!draft->dropped[i])
			return 0;
	const char *failure = problems.count ? problems.items[0].failure : NULL;
	return error_set(err, -ECHILD, "the builtin entrypoint fails in it: %s",
			 failure ? failure : "a guarded call");
}

int first_manifest_write(const char *reference, const char *dir, struct engine_choice choice,
			 char **path, struct error *err)
{
	AUTO(free) char *file = path_join(dir, MANIFEST_NAME);
	struct stat existing;
	if (lstat(file, &existing) == 0)
		return error_set(err, -EEXIST, "%s exists already, and was left as it is", file);
	TRY(file_make_dirs(dir, 0777, err));

	AUTO(draft_free) struct draft draft = { reference, choice.name };
	int r = drop_failing(&draft, dir, choice, err);
	if (r == -EINTR || r == -EINVAL)
		return r;
	if (r < 0) {
		choice.feedback.note("the image was not tried, so the cases are generic: %s",
				     err->text);
		for (size_t i = 0; i < COUNT(draft.dropped); i++)
			draft.dropped[i] = i == OWN_COMMAND || candidates[i].needs_program;
	}
	AUTO(free) char *text = draft_text(&draft);
	TRY(file_replace(file, text, strlen(text), err));
	*path = MOVE(file);
	return 0;
}
