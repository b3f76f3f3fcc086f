/* The entrypoint: one {"name", "args"} request on stdin, one {"output"} or {"error"} on stdout. */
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
	const char *parameters[PARAMETERS_MAX];
} tools[] = {
	{ "read_file", read_file, { "path" } },
	{ "write_file", write_file, { "path", "content" } },
	{ "run_shell", run_shell, { "command" } },
};

static int call(const struct tool *tool, struct json_object *json, struct buf *output,
		struct error *err)
{
	struct json_object *args = json_get(json, "args");
	if (!json_object_is_type(args, json_type_object))
		return error_set(err, -EINVAL, "\"args\" must be an object");
	json_object_object_foreach(args, key, unused) {
		(void)unused;
		if (!text_equal(key, tool->parameters[0]) && !text_equal(key, tool->parameters[1]))
			return error_set(err, -EINVAL, "%s has no argument \"%s\"", tool->name,
					 key);
	}

	struct request request = {};
	struct buf *values = request.args;
	json_get_texts(json, "programs", &request.programs);
	int r = 0;
	for (size_t i = 0; r == 0 && i < PARAMETERS_MAX && tool->parameters[i]; i++) {
		struct json_object *value = json_get(args, tool->parameters[i]);
		buf_add(&values[i], json_as_text(value), (size_t)json_object_get_string_len(value));
		/* Only a file's content may hold a NUL. */
		if (!json_as_text(value) || (i == 0 && strlen(values[i].data) != values[i].length))
			r = error_set(err, -EINVAL, "%s needs \"%s\" as a string%s", tool->name,
				      tool->parameters[i],
				      json_as_text(value) ? " without NUL" : "");
	}
	if (r == 0)
		r = tool->run(&request, output, err);
	for (size_t i = 0; i < PARAMETERS_MAX; i++)
		buf_free(&values[i]);
	strv_free(&request.programs);
	return r;
}

static int serve(struct buf *output, struct error *err)
{
	AUTO(buf_free) struct buf text = {};
	AUTO(json_object_put) struct json_object *request = NULL;
	int r = fd_read_all(STDIN_FILENO, REQUEST_LIMIT, &text);
	if (r < 0)
		return error_set(err, r, "cannot read the request: %s", strerror(-r));
	if (json_parse(buf_text(&text), text.length, JSON_STRICT, &request, err) < 0)
		return error_wrap(err, -EINVAL, "malformed request");
	buf_free(&text);
	/* Only now: whatever is done before the request could be stale by the time it comes. */
	if (chdir("/work") < 0)
		return error_errno(err, "/work");

	const char *name = json_get_text(request, "name");
	if (!name)
		return error_set(err, -EINVAL, "the request needs \"name\" and \"args\"");
	for (size_t i = 0; i < COUNT(tools); i++)
		if (text_equal(name, tools[i].name))
			return call(&tools[i], request, output, err);
	return error_set(err, -ENOENT, "unknown tool: %s", name);
}

int main(void)
{
	/* A file past the size limit is then an error to report, and not the end of us. */
	signal(SIGXFSZ, SIG_IGN);
	struct error err;
	struct buf output = {};
	AUTO(json_object_put) struct json_object *answer = json_object_new_object();
	if (serve(&output, &err) < 0)
		json_set_text(answer, "error", err.text);
	else
		json_set(answer, "output", json_bytes(buf_text(&output), output.length));
	buf_free(&output);

	const char *text = json_compact(answer);
	return fd_write_all(STDOUT_FILENO, text, strlen(text)) < 0 ||
	       fd_write_all(STDOUT_FILENO, "\n", 1) < 0;
}
