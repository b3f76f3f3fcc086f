#include "sandbox/protocol.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

int protocol_read_args(const struct call_request *request, struct json_object **out,
		       struct error *err)
{
	AUTO(buf_free) struct buf text = { 0 };
	int r = 0;
	if (request->args)
		buf_puts(&text, request->args);
	else
		r = fd_read_all(request->args_fd, REQUEST_SIZE_LIMIT, &text);
	if (r < 0)
		return error_set(err, r, "the arguments on stdin: %s",
				 r == -EFBIG ? "larger than the limit of 32m" : strerror(-r));

	AUTO(json_object_put) struct json_object *args = NULL;
	if (json_parse(buf_text(&text), text.length, JSON_TYPED, &args, err) < 0)
		return error_wrap(err, -EINVAL, "the arguments");
	if (!json_object_is_type(args, json_type_object))
		return error_set(err, -EINVAL, "the arguments must be a JSON object");
	*out = MOVE(args);
	return 0;
}

void protocol_send(struct container *container, const char *tool, struct json_object *args)
{
	AUTO(free)
	char *request = xasprintf("{\"name\":\"%s\",\"args\":%s}\n", tool,
				  args ? json_compact(args) : "{}");
	container_send(container, request, strlen(request));
}

bool protocol_answer(const struct buf *out, struct tool_result *result)
{
	size_t length = out->length;
	while (length && strchr(" \t\r\n", out->data[length - 1]))
		length--;
	struct error ignored;
	AUTO(json_object_put) struct json_object *whole = NULL;
	if (!length || out->data[length - 1] != '}' ||
	    json_parse(out->data, length, JSON_STRICT, &whole, &ignored) < 0)
		return false;

	/* Only one value is kept, so a tool cannot pass for the sandbox by adding `kind`. */
	bool is_error = json_get(whole, "error") != NULL;
	struct json_object *value;
	if (!json_object_object_get_ex(whole, is_error ? "error" : "output", &value))
		return false;
	*result = (struct tool_result){ json_object_get(value), is_error };
	return true;
}

struct tool_result protocol_failure(const char *kind, const char *message)
{
	return (struct tool_result){ json_text(message), true, kind };
}

static char *explain_silence(const struct outcome *outcome)
{
	AUTO(free) char *ending = outcome_text(outcome);
	AUTO(free) char *printed = text_excerpt(buf_text(&outcome->out), 200);
	return xasprintf("the entrypoint gave no {\"output\"} or {\"error\"}%s%s; %s",
			 *printed ? " but printed " : "", printed, ending);
}

struct tool_result protocol_result(const struct outcome *outcome)
{
	const char *kind = outcome_kind(outcome);
	struct tool_result answer;
	if (!kind && protocol_answer(&outcome->out, &answer))
		return answer;
	AUTO(free) char *message = kind ? outcome_text(outcome) : explain_silence(outcome);
	return protocol_failure(kind ? kind : "protocol", message);
}

const char *tool_result_text(const struct tool_result *result)
{
	return json_as_text(result->value) ? json_as_text(result->value)
					   : json_compact(result->value);
}

struct json_object *tool_result_to_json(const struct tool_result *result)
{
	struct json_object *object = json_object_new_object();
	json_set(object, result->is_error ? "error" : "output", json_object_get(result->value));
	if (result->failure)
		json_set_text(object, "kind", result->failure);
	return object;
}

void tool_result_free(struct tool_result *result)
{
	json_object_put(MOVE(result->value));
}
