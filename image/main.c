/* The entrypoint: one {"name", "args"} request on stdin, and one answer on stdout. */
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "image/tools.h"

#include <signal.h>
#include <unistd.h>

#define REQUEST_LIMIT (33 * MIB)

static const struct tool {
	const char *name;
	tool_fn *run;
	const char *texts[TEXTS_MAX + 1]; /* all required */
	const char *numbers[NUMBERS_MAX + 1];
} tools[] = {
	{ "read_file", read_file, { "path" }, { "start_line", "end_line" } },
	{ "write_file", write_file, { "path", "content" } },
	{ "edit_file", edit_file, { "path", "old", "new" } },
	{ "run_shell", run_shell, { "command" } },
	{ "run_script", run_script, { "script" } },
};

static int read_arguments(const struct tool *tool, struct json_object *args, struct request *out,
			  struct error *err)
{
	if (!json_object_is_type(args, json_type_object))
		return error_set(err, -EINVAL, "\"args\" must be an object");
	json_object_object_foreach(args, key, unused) {
		(void)unused;
		if (!texts_contain(tool->texts, key) && !texts_contain(tool->numbers, key))
			return error_set(err, -EINVAL, "%s has no argument \"%s\"", tool->name,
					 key);
	}
	for (size_t i = 0; tool->texts[i]; i++) {
		struct json_object *value = json_get(args, tool->texts[i]);
		struct buf *text = &out->texts[i];
		buf_add(text, json_as_text(value), (size_t)json_object_get_string_len(value));
		/* Only a file's content may hold a NUL. */
		if (!json_as_text(value) || (i == 0 && strlen(text->data) != text->length))
			return error_set(err, -EINVAL, "%s needs \"%s\" as a string%s", tool->name,
					 tool->texts[i], json_as_text(value) ? " without NUL" : "");
	}
	for (size_t i = 0; tool->numbers[i]; i++) {
		struct json_object *value = json_get(args, tool->numbers[i]);
		bool numeric = json_object_is_type(value, json_type_int) ||
			       json_object_is_type(value, json_type_double);
		out->numbers[i] = numeric ? json_object_get_uint64(value) : 0;
		if (value &&
		    (!out->numbers[i] || (double)out->numbers[i] != json_object_get_double(value)))
			return error_set(err, -EINVAL, "%s needs \"%s\" as a whole number from 1",
					 tool->name, tool->numbers[i]);
	}
	return 0;
}

static void request_free(struct request *request)
{
	for (size_t i = 0; i < TEXTS_MAX; i++)
		buf_free(&request->texts[i]);
	strv_free(&request->programs);
}
AUTO_VALUE(struct request, request_free)

static int serve(struct answer *answer, struct error *err)
{
	AUTO(buf_free) struct buf text = {};
	AUTO(json_object_put) struct json_object *json = NULL;
	int r = fd_read_all(STDIN_FILENO, REQUEST_LIMIT, &text);
	if (r < 0)
		return error_set(err, r, "cannot read the request: %s", strerror(-r));
	if (json_parse(buf_text(&text), text.length, JSON_STRICT, &json, err) < 0)
		return error_wrap(err, -EINVAL, "malformed request");
	buf_free(&text);
	/* Only now: whatever is done before the request could be stale by the time it comes. */
	if (chdir("/work") < 0)
		return error_errno(err, "/work");

	const char *name = json_get_text(json, "name");
	if (!name)
		return error_set(err, -EINVAL, "the request needs \"name\" and \"args\"");
	const struct tool *tool = tools;
	while (!text_equal(name, tool->name))
		if (++tool == tools + COUNT(tools))
			return error_set(err, -ENOENT, "unknown tool: %s", name);

	AUTO(request_free) struct request request = {};
	json_get_texts(json, "programs", &request.programs);
	TRY(read_arguments(tool, json_get(json, "args"), &request, err));
	return tool->run(&request, answer, err);
}

int main(void)
{
	/* A file past the size limit is then an error to report, and not the end of us. */
	signal(SIGXFSZ, SIG_IGN);
	struct error err;
	static struct answer answer;
	answer_finish(&answer, serve(&answer, &err) < 0 ? err.text : NULL);
	return 0;
}
