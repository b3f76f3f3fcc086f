#include "tracer/first_manifest.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "sandbox/project_sandbox.h"
#include "tracer/record_cases.h"

#include <sys/stat.h>

#define TRIAL_SECONDS 10

/* Every builtin tool, with the cases to try. */
static const char first_tools[] = {
#embed "first_tools.json" suffix(, 0)
};

static struct json_object *cases_in(struct json_object *draft, const char *tool)
{
	return json_get(json_get(json_get(draft, "tools"), tool), "cases");
}

static void drop_case(struct json_object *draft, const char *tool, size_t index)
{
	json_object_array_del_idx(cases_in(draft, tool), index, 1);
	if (!json_length(cases_in(draft, tool)))
		json_object_object_del(json_get(draft, "tools"), tool);
}

static int start_draft(const char *reference, struct json_object *draft, struct error *err)
{
	struct json_object *tools = NULL;
	TRY(json_parse(first_tools, strlen(first_tools), JSON_STRICT, &tools, err));
	json_set_text(draft, "image", reference);
	json_set_text(draft, "entrypoint", "builtin");
	json_set(draft, "tools", tools);
	return 0;
}

static void add_own_command(struct json_object *draft, const struct image *image)
{
	AUTO(strv_free) struct strv argv = {};
	strv_append(&argv, &image->entrypoint);
	strv_append(&argv, &image->command);
	if (!argv.count)
		return;
	struct json_object *own = json_set_object(json_get(draft, "tools"), "main");
	json_set_text(own, "description", "The image's own command.");
	json_set(json_push(json_set_array(own, "cases"), json_object_new_object()), "argv",
		 json_texts(&argv));
}

/* LibreOffice exits without a word unless it has one, through which its instances find each other.
 */
static void allow_office_socket(struct json_object *draft, struct feedback feedback)
{
	struct json_object *entry =
		json_push(json_set_array(draft, "allow"), json_object_new_object());
	json_set_text(entry, "ability", "local-ipc");
	json_set(entry, "tools",
		 json_fixed_texts(
			 TEXTS("run_script", cases_in(draft, "run_shell") ? "run_shell" : NULL)));
	json_set_text(entry, "reason", "LibreOffice does not start without a Unix socket");
	feedback.note("the image has LibreOffice, so the manifest allows Unix sockets; remove that "
		      "entry if you do not use it");
}

/* Keeps a case that was only a question out of the manifest, and gives the answer. */
static bool take_question(struct json_object *draft, const char *script)
{
	JSON_EACH(each, cases_in(draft, "run_script")) {
		if (text_equal(json_get_text(json_get(each, "args"), "script"), script)) {
			drop_case(draft, "run_script", each_index);
			return true;
		}
	}
	return false;
}

static int use_draft(struct project *project, struct json_object *draft, struct error *err)
{
	const char *text = json_compact(draft);
	manifest_free(MOVE(project->manifest));
	return manifest_parse(text, strlen(text), &project->manifest, err);
}

static int drop_failing(struct json_object *draft, const char *dir, struct engine_choice choice,
			struct error *err)
{
	AUTO(project_sandbox_close)
	struct project_sandbox box = { xcalloc(1, sizeof(struct project)) };
	*box.project = (struct project){ xstrdup(dir), .held = -1 };
	TRY(use_draft(box.project, draft, err));
	TRY(project_sandbox_open_engine(&box, choice, false, err));
	add_own_command(draft, box.image);
	TRY(use_draft(box.project, draft, err));
	box.sandbox.env = &box.project->manifest->env;

	AUTO(recorded_tools_free) struct recorded_tools tools = {};
	AUTO(problems_free) struct problems problems = {};
	box.sandbox.limits.timeout = TRIAL_SECONDS;
	TRY(record_cases(box.project, &box.sandbox, false, &tools, &problems, err));
	/* They are in the manifest's order. */
	for (size_t i = problems.count; i-- > 0;)
		drop_case(draft, problems.items[i].at.tool->name, problems.items[i].at.number - 1);
	if (take_question(draft, "command -v soffice") && cases_in(draft, "run_script"))
		allow_office_socket(draft, choice.feedback);
	if (cases_in(draft, "read_file"))
		return 0;
	const char *failure = problems.count ? problems.items[0].failure : NULL;
	return error_set(err, -ECHILD, "the builtin entrypoint fails in it: %s",
			 failure ? failure : "a guarded call");
}

/* Leaves the cases that need no program of the image's. */
static int start_generic_draft(const char *reference, struct json_object *draft, struct error *err)
{
	TRY(start_draft(reference, draft, err));
	json_object_object_del(json_get(draft, "tools"), "run_script");
	while (json_length(cases_in(draft, "run_shell")) > 1)
		drop_case(draft, "run_shell", 1);
	return 0;
}

int first_manifest_write(const char *reference, const char *dir, struct engine_choice choice,
			 char **path, struct error *err)
{
	AUTO(free) char *file = path_join(dir, MANIFEST_NAME);
	struct stat existing;
	if (lstat(file, &existing) == 0)
		return error_set(err, -EEXIST, "%s exists already, and was left as it is", file);
	TRY(file_make_dirs(dir, 0777, err));

	AUTO(json_object_put) struct json_object *draft = json_object_new_object();
	TRY(start_draft(reference, draft, err));
	int r = drop_failing(draft, dir, choice, err);
	if (r == -EINTR || r == -EINVAL)
		return r;
	if (r < 0) {
		choice.feedback.note("the image was not tried, so the cases are generic: %s",
				     err->text);
		TRY(start_generic_draft(reference, draft, err));
	}
	if (choice.name)
		json_set_text(draft, "engine", choice.name);
	AUTO(free) char *text = json_pretty(draft);
	TRY(file_replace(file, text, strlen(text), err));
	*path = MOVE(file);
	return 0;
}
