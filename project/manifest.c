#include "project/manifest.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/deny.h"
#include "project/engine_names.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

#define ENV_LIMIT (120 * KIB)
#define ENV_COUNT_LIMIT 1000

/* A key that an object may have. A table ends with a zero row. */
struct key {
	const char *name;
	enum json_type type; /* json_type_null for any */
	bool required;
};

static const struct key manifest_keys[] = {
	{ "image", json_type_string, true },
	{ "tools", json_type_object, true },
	{ "engine", json_type_string },
	{ "entrypoint", json_type_null },
	{ "preload", json_type_boolean },
	{ "limits", json_type_object },
	{ "allow", json_type_array },
	{ "deny", json_type_array },
	{ "$schema", json_type_string },
	{ "env", json_type_object },
	{},
};
static const struct key tool_keys[] = {
	{ "cases", json_type_array, true },
	{ "description", json_type_string },
	{ "parameters", json_type_object },
	{ "programs", json_type_array },
	{},
};
static const struct key case_keys[] = {
	{ "args", json_type_object },
	{ "argv", json_type_array },
	{ "stdin", json_type_string },
	{ "files", json_type_object },
	{ "fixture", json_type_string },
	{ "expect", json_type_string },
	{ "exit", json_type_int },
	{ "error", json_type_boolean },
	{},
};
static const struct key access_entry_keys[] = {
	{ "reason", json_type_string, true }, { "ability", json_type_string },
	{ "syscalls", json_type_array },      { "values", json_type_array },
	{ "tools", json_type_array },	      {},
};

/* Errors start with the path to the bad value; each level puts its own step in front. */
static int under(const char *step, struct error *err)
{
	return error_set(err, -EINVAL, "%s%s", step, err->text);
}

static int under_key(const char *key, struct error *err)
{
	AUTO(free) char *step = xasprintf(".%s", key);
	return under(step, err);
}

static int under_item(const char *key, size_t index, struct error *err)
{
	AUTO(free) char *step = xasprintf(".%s[%zu]", key, index);
	return under(step, err);
}

#define refuse(err, ...) error_set(err, -EINVAL, __VA_ARGS__)

static bool has_nul(struct json_object *text)
{
	return json_as_text(text) &&
	       strlen(json_as_text(text)) != (size_t)json_object_get_string_len(text);
}

static int check_key(const char *name, struct json_object *value, const struct key *keys,
		     struct error *err)
{
	static const char *const kinds[] = {
		[json_type_boolean] = "true or false", [json_type_int] = "a whole number",
		[json_type_object] = "an object",      [json_type_array] = "a list",
		[json_type_string] = "a string",
	};
	AUTO(strv_free) struct strv known = {};
	for (; keys->name && !text_equal(keys->name, name); keys++)
		strv_add(&known, keys->name);
	if (!keys->name) {
		AUTO(free) char *hint = text_suggest(name, &known);
		return refuse(err, ".%s: unknown key%s", name, hint);
	}
	if (keys->type != json_type_null && !json_object_is_type(value, keys->type))
		return refuse(err, ".%s: must be %s", name, kinds[keys->type]);
	if (has_nul(value) && !text_equal(name, "stdin"))
		return refuse(err, ".%s: holds a NUL character", name);
	return 0;
}

static int check_object(struct json_object *object, const struct key *keys, struct error *err)
{
	if (!json_object_is_type(object, json_type_object))
		return refuse(err, ": must be an object");
	json_object_object_foreach(object, name, value)
		TRY(check_key(name, value, keys, err));
	for (; keys->name; keys++)
		if (keys->required && !json_get(object, keys->name))
			return refuse(err, ".%s: is missing", keys->name);
	return 0;
}

static int read_words(struct json_object *object, const char *key, struct strv *out,
		      struct error *err)
{
	struct json_object *list = json_get(object, key);
	if (list && !json_length(list))
		return refuse(err, ".%s: must be a list of at least one string", key);
	JSON_EACH(item, list) {
		if (!json_as_text(item) || has_nul(item))
			return refuse(err, ".%s[%zu]: must be a string without NUL", key,
				      item_index);
		strv_add(out, json_as_text(item));
	}
	return 0;
}

static bool stays_beneath(const char *path)
{
	AUTO(strv_free) struct strv parts = {};
	strv_split(&parts, path, "/");
	return *path && *path != '/' && !strv_contains(&parts, "..");
}

static int check_files(struct json_object *files, struct error *err)
{
	if (!files)
		return 0;
	json_object_object_foreach(files, path, content) {
		if (!stays_beneath(path))
			return refuse(err, ".files: \"%s\" must be a relative path without \"..\"",
				      path);
		if (!json_as_text(content))
			return refuse(err, ".files.%s: must be a string, the file's content", path);
	}
	return 0;
}

static int read_case(struct json_object *json, struct tool_case *out, struct error *err)
{
	TRY(check_object(json, case_keys, err));
	TRY(read_words(json, "argv", &out->argv, err));
	out->args = json_get(json, "args");
	out->input = json_get(json, "stdin");
	out->files = json_get(json, "files");
	out->fixture = json_get_text(json, "fixture");
	out->expect = json_get_text(json, "expect");
	out->exit = json_object_get_int(json_get(json, "exit"));
	out->error = json_object_get_boolean(json_get(json, "error"));

	if (!out->args == !out->argv.count)
		return refuse(err, ": needs either args (the tool protocol) or argv (a command)");
	if (out->args && out->input)
		return refuse(err, ".stdin: goes with argv; with args, stdin carries the request");
	if (out->error && !out->args)
		return refuse(err, ".error: goes with args; for a command, give exit");
	if (out->exit < 0 || out->exit > 255)
		return refuse(err, ".exit: must be from 0 to 255");
	if (out->fixture && !stays_beneath(out->fixture))
		return refuse(err, ".fixture: must be a relative path without \"..\"");
	return check_files(out->files, err);
}

static int read_tool(const char *name, struct json_object *json, struct tool *tool,
		     struct error *err)
{
	size_t length = strlen(name);
	if (length < 1 || length > 64 || name[strspn(name, NAME_CHARACTERS)])
		return refuse(err, ": a tool's name is 1 to 64 letters, digits, _ or -");
	TRY(check_object(json, tool_keys, err));
	*tool = (struct tool){ name, json_get_text(json, "description"),
			       json_get(json, "parameters") };

	TRY(read_words(json, "programs", &tool->programs, err));
	for (size_t i = 0; i < tool->programs.count; i++)
		if (!*tool->programs.items[i])
			return refuse(err, ".programs[%zu]: must be a program's name or path", i);

	struct json_object *cases = json_get(json, "cases");
	if (!json_length(cases))
		return refuse(err, ".cases: needs at least one case to record");
	JSON_EACH(item, cases)
		if (read_case(item, APPEND(tool->cases, tool->case_count), err) < 0)
			return under_item("cases", item_index, err);
	return 0;
}

static int read_tools(struct manifest *manifest, struct error *err)
{
	struct json_object *tools = json_get(manifest->root, "tools");
	int count = json_object_object_length(tools);
	if (count < 1 || count > MANIFEST_TOOL_LIMIT)
		return refuse(err, ": must hold from 1 to %d tools", MANIFEST_TOOL_LIMIT);
	json_object_object_foreach(tools, name, json)
		if (read_tool(name, json, APPEND(manifest->tools, manifest->tool_count), err) < 0)
			return under_key(name, err);
	return 0;
}

static int check_denial(const struct access_entry *entry, struct error *err)
{
	return deny_check_entry(entry, err) < 0 ? under(".", err) : 0;
}

static int read_access_entry(const struct manifest *manifest, struct json_object *json,
			     struct access_entry *entry, struct error *err)
{
	TRY(check_object(json, access_entry_keys, err));
	TRY(read_words(json, "syscalls", &entry->syscalls, err));
	TRY(read_words(json, "tools", &entry->tools, err));
	entry->reason = xstrdup(json_get_text(json, "reason"));
	if (!entry->reason[strspn(entry->reason, " \t\r\n")])
		return refuse(err, ".reason: must say why");

	const char *ability_name = json_get_text(json, "ability");
	enum ability ability = BASIC;
	if (!ability_name && !entry->syscalls.count)
		return refuse(err, ": needs ability or syscalls");
	if (ability_name && ability_find(ability_name, &ability, err) < 0)
		return under(".ability: ", err);
	entry->abilities = ability_name ? ABILITY_BIT(ability) : 0;

	const struct syscall *call;
	const struct tool *tool;
	STRV_EACH(name, &entry->syscalls)
		if (syscall_lookup(name, &call, err) < 0)
			return under(".syscalls: ", err);
	STRV_EACH(name, &entry->tools)
		if (manifest_tool(manifest, name, &tool, err) < 0)
			return under(".tools: ", err);
	struct json_object *values = json_get(json, "values");
	if (values && !json_length(values))
		return refuse(err, ".values: must be a list of at least one name or number");
	JSON_EACH(value, values)
		if (access_entry_add_value(entry,
					   value && !has_nul(value) ? json_object_get_string(value)
								    : "null",
					   err) < 0)
			return under(".values: ", err);
	return 0;
}

static int read_access_list(struct manifest *manifest, const char *key, struct access_list *out,
			    struct error *err)
{
	struct json_object *list = json_get(manifest->root, key);
	JSON_EACH(item, list) {
		struct access_entry *entry = APPEND(out->items, out->count);
		if (read_access_entry(manifest, item, entry, err) < 0 ||
		    (out == &manifest->deny && check_denial(entry, err) < 0))
			return under_item(key, item_index, err);
	}
	return 0;
}

static int read_limits(struct json_object *json, struct limits *limits, struct error *err)
{
	if (!json)
		return 0;
	json_object_object_foreach(json, name, value) {
		if (limits_set(limits, name, value ? json_object_get_string(value) : "null", err) <
		    0)
			return refuse(err, ".limits.%s: %s", name, err->text);
	}
	return 0;
}

static int read_env(struct json_object *json, struct strv *out, struct error *err)
{
	size_t total = 0;
	JSON_MEMBERS(json, name, value) {
		if (!*name || name[strcspn(name, "=* \t\r\n")])
			return refuse(err, ".env: \"%s\" is not a variable's name", name);
		if (!json_as_text(value) || has_nul(value))
			return refuse(err, ".env.%s: must be a string without NUL", name);
		strv_addf(out, "%s=%s", name, json_as_text(value));
		if ((total += strlen(out->items[out->count - 1])) > ENV_LIMIT ||
		    out->count > ENV_COUNT_LIMIT)
			return refuse(err, ".env: is past the limit of 120k or 1000 variables");
	}
	return 0;
}

static int read_manifest(struct manifest *manifest, struct error *err)
{
	struct json_object *root = manifest->root;
	if (!json_object_is_type(root, json_type_object))
		return refuse(err, " must hold a JSON object");
	TRY(check_object(root, manifest_keys, err));
	manifest->image = json_get_text(root, "image");
	manifest->engine = json_get_text(root, "engine");
	if (engine_check_name(manifest->engine, err) < 0)
		return under(".engine: ", err);
	if (!*manifest->image || strchr("- \t", *manifest->image))
		return refuse(err, ".image: \"%s\" is not an image name", manifest->image);

	manifest->builtin = text_equal(json_get_text(root, "entrypoint"), "builtin");
	if (!manifest->builtin && read_words(root, "entrypoint", &manifest->entrypoint, err) < 0)
		return refuse(err, ".entrypoint: must be \"builtin\" or a list of strings");

	manifest->preload = json_object_get_boolean(json_get(root, "preload"));
	TRY(read_env(json_get(root, "env"), &manifest->env, err));
	TRY(read_limits(json_get(root, "limits"), &manifest->limits, err));
	if (read_tools(manifest, err) < 0)
		return under_key("tools", err);
	TRY(read_access_list(manifest, "allow", &manifest->allow, err));
	return read_access_list(manifest, "deny", &manifest->deny, err);
}

int manifest_parse(const char *text, size_t length, struct manifest **out, struct error *err)
{
	AUTO(manifest_free) struct manifest *manifest = xcalloc(1, sizeof(*manifest));
	manifest->limits = LIMITS_DEFAULT;
	TRY(json_parse(text, length, JSON_TYPED_UNIQUE, &manifest->root, err));
	if (read_manifest(manifest, err) < 0)
		return refuse(err, "%s", err->text + 1);
	*out = MOVE(manifest);
	return 0;
}

void manifest_free(struct manifest *manifest)
{
	if (!manifest)
		return;
	for (size_t i = 0; i < manifest->tool_count; i++) {
		for (size_t k = 0; k < manifest->tools[i].case_count; k++)
			strv_free(&manifest->tools[i].cases[k].argv);
		free(manifest->tools[i].cases);
		strv_free(&manifest->tools[i].programs);
	}
	free(manifest->tools);
	strv_free(&manifest->entrypoint);
	strv_free(&manifest->env);
	access_list_free(&manifest->allow);
	access_list_free(&manifest->deny);
	json_object_put(manifest->root);
	free(manifest);
}

const struct tool *manifest_find_tool(const struct manifest *manifest, const char *name)
{
	for (size_t i = 0; i < manifest->tool_count; i++)
		if (text_equal(manifest->tools[i].name, name))
			return &manifest->tools[i];
	return NULL;
}

int manifest_tool(const struct manifest *manifest, const char *name, const struct tool **out,
		  struct error *err)
{
	if ((*out = manifest_find_tool(manifest, name)))
		return 0;
	AUTO(strv_free) struct strv names = {};
	for (size_t i = 0; i < manifest->tool_count; i++)
		strv_add(&names, manifest->tools[i].name);
	AUTO(free) char *hint = text_suggest(name, &names);
	return error_set(err, -ENOENT, "unknown tool \"%s\"%s", name, hint);
}

bool tool_is_callable(const struct tool *tool)
{
	for (size_t i = 0; i < tool->case_count; i++)
		if (tool->cases[i].args)
			return true;
	return false;
}

int manifest_callable(const struct manifest *manifest, const char *name, const struct tool **out,
		      struct error *err)
{
	TRY(manifest_tool(manifest, name, out, err));
	if (tool_is_callable(*out))
		return 0;
	return error_set(err, -EINVAL, "%s has only argv cases, so it takes no calls", name);
}

struct json_object *manifest_entry_for(const struct denial *denial, const char *reason)
{
	struct json_object *entry = json_object_new_object();
	if (denial->by_name)
		json_set(entry, "syscalls", json_fixed_texts(TEXTS(denial_remedy_name(denial))));
	else
		json_set_text(entry, "ability", denial_remedy_name(denial));
	AUTO(free) char *value = argument_text(denial->seen.row, denial->seen.value);
	if (denial->by_value)
		json_set(entry, "values", json_fixed_texts(TEXTS(value)));
	if (denial->tool)
		json_set(entry, "tools", json_fixed_texts(TEXTS(denial->tool)));
	json_set_text(entry, "reason", reason);
	return entry;
}
