#include "tracer/first_manifest.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "sandbox/project_sandbox.h"
#include "tracer/record_cases.h"

#define TRIAL_SECONDS 10

static const char tools[] =
	"{'read_file': {'description': 'Read a text file under /work.',"
	" 'parameters': {'type': 'object', 'properties': {'path': {'type': 'string'}},"
	"  'required': ['path']},"
	" 'cases': [{'args': {'path': 'a.txt'}, 'files': {'a.txt': 'hello'}, 'expect': 'hello'},"
	"  {'args': {'path': 'missing'}, 'error': true}]},"
	"'write_file': {'description': 'Write a text file under /work.',"
	" 'parameters': {'type': 'object', 'properties': {'path': {'type': 'string'},"
	"  'content': {'type': 'string'}}, 'required': ['path', 'content']},"
	" 'cases': [{'args': {'path': 'a.txt', 'content': 'hello'}, 'expect': 'wrote 5 bytes'}]},"
	"'run_shell': {'description': 'Run one command in /work, without a shell.',"
	" 'parameters': {'type': 'object', 'properties': {'command': {'type': 'string'}},"
	"  'required': ['command']},"
	" 'cases': [{'args': {'command': 'no-such-command'}, 'error': true}]}}";

static const struct {
	const char *command, *expect;
} candidates[] = {
	{ "ls -la", "total" },
	{ "mkdir -v made", "made" },
	{ "python3 -c \"print(open('out', 'w').write('hello') + 37)\"", "42" },
	{ "node -e \"require('fs').writeFileSync('out', 'hello'); console.log(6 * 7)\"", "42" },
};

struct json_object *first_manifest_generic(const char *reference)
{
	struct json_object *root = json_object_new_object();
	json_set_text(root, "image", reference);
	json_set_text(root, "entrypoint", "builtin");
	/* json-c reads single quotes too, which keeps the text above legible. */
	json_set(root, "tools", json_tokener_parse(tools));
	return root;
}

static struct json_object *cases_of_tool(struct json_object *root, const char *tool)
{
	return json_get(json_get(json_get(root, "tools"), tool), "cases");
}

static void add_candidates(struct json_object *root, const struct image *image)
{
	for (size_t i = 0; i < COUNT(candidates); i++) {
		struct json_object *entry =
			json_push(cases_of_tool(root, "run_shell"), json_object_new_object());
		json_set_text(json_set_object(entry, "args"), "command", candidates[i].command);
		json_set_text(entry, "expect", candidates[i].expect);
	}
	AUTO(strv_free) struct strv argv = { 0 };
	strv_append(&argv, &image->entrypoint);
	strv_append(&argv, &image->command);
	if (!argv.count)
		return;
	struct json_object *own = json_set_object(json_get(root, "tools"), "main");
	json_set_text(own, "description", "The image's own command.");
	json_set(json_push(json_set_array(own, "cases"), json_object_new_object()), "argv",
		 json_texts(&argv));
}

static int use_manifest(struct project *project, struct json_object *root, struct error *err)
{
	const char *text = json_compact(root);
	manifest_free(MOVE(project->manifest));
	return manifest_parse(text, strlen(text), &project->manifest, err);
}

static int drop_failing(struct project_sandbox *box, struct json_object *root, struct error *err)
{
	TRY(use_manifest(box->project, root, err));
	const struct manifest *manifest = box->project->manifest;
	AUTO(free) struct usage *usages = xcalloc(manifest->tool_count, sizeof(*usages));
	AUTO(problems_free) struct problems problems = { 0 };
	box->sandbox.limits.timeout = TRIAL_SECONDS;
	int r = record_cases(box->project, &box->sandbox, true, usages, &problems, err);
	for (size_t i = 0; i < manifest->tool_count; i++)
		usage_free(&usages[i]);

	for (size_t i = problems.count; i-- > 0;) {
		const struct case_ref *at = &problems.items[i].at;
		struct json_object *cases = cases_of_tool(root, at->tool->name);
		json_object_array_del_idx(cases, at->number - 1, 1);
		if (!json_length(cases))
			json_object_object_del(json_get(root, "tools"), at->tool->name);
	}
	if (r == 0 && !cases_of_tool(root, "read_file"))
		return error_set(err, -ECHILD, "the builtin entrypoint fails in it: %s",
				 problems.items[0].failure ? problems.items[0].failure
							   : "a guarded call");
	return r;
}

int first_manifest_for_image(const char *reference, const char *dir, struct engine_choice choice,
			     struct json_object **out, struct error *err)
{
	AUTO(json_object_put) struct json_object *root = first_manifest_generic(reference);
	AUTO(project_sandbox_close)
	struct project_sandbox box = { xcalloc(1, sizeof(struct project)) };
	*box.project = (struct project){ xstrdup(dir), .held = -1 };
	TRY(use_manifest(box.project, root, err));
	TRY(project_sandbox_open_engine(&box, choice, false, err));
	add_candidates(root, box.image);
	TRY(drop_failing(&box, root, err));
	*out = MOVE(root);
	return 0;
}
