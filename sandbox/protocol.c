#include "sandbox/protocol.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

int protocol_parse_args(const char *text, size_t length, struct json_object **out,
			struct error *err)
{
	AUTO(json_object_put) struct json_object *args = NULL;
	if (json_parse(text, length, JSON_TYPED, &args, err) < 0)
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

struct json_object *protocol_answer(const struct buf *out)
{
	size_t length = out->length;
	while (length && strchr(" \t\r\n", out->data[length - 1]))
		length--;
	struct error ignored;
	AUTO(json_object_put) struct json_object *whole = NULL;
	if (!length || out->data[length - 1] != '}' ||
	    json_parse(out->data, length, JSON_STRICT, &whole, &ignored) < 0)
		return NULL;

	/* Only the one key is kept, so that a tool cannot pass for the sandbox by adding `kind`. */
	const char *key = json_get(whole, "error") ? "error" : "output";
	struct json_object *value, *answer = NULL;
	if (json_object_object_get_ex(whole, key, &value))
		json_set(answer = json_object_new_object(), key, json_object_get(value));
	return answer;
}

const char *protocol_answer_text(struct json_object *answer)
{
	struct json_object *value =
		json_get(answer, json_get(answer, "error") ? "error" : "output");
	return json_as_text(value) ? json_as_text(value) : json_compact(value);
}

struct json_object *protocol_failure(const char *kind, const char *message)
{
	struct json_object *failure = json_object_new_object();
	json_set_text(failure, "error", message);
	json_set_text(failure, "kind", kind);
	return failure;
}

static char *explain_silence(const struct outcome *outcome)
{
	AUTO(free) char *ending = outcome_text(outcome);
	AUTO(free) char *printed = text_excerpt(buf_text(&outcome->out), 200);
	return xasprintf("the entrypoint gave no {\"output\"} or {\"error\"}%s%s; %s",
			 *printed ? " but printed " : "", printed, ending);
}

struct json_object *protocol_result(const struct outcome *outcome)
{
	const char *kind = outcome_kind(outcome);
	struct json_object *answer = kind ? NULL : protocol_answer(&outcome->out);
	if (answer)
		return answer;
	AUTO(free) char *message = kind ? outcome_text(outcome) : explain_silence(outcome);
	return protocol_failure(kind ? kind : "protocol", message);
}

void case_prepare(struct sandbox *sandbox, const struct tool_case *tool_case)
{
	sandbox->fixture_of = tool_case;
	if (tool_case->args)
		return;
	sandbox->argv = &tool_case->argv;
	sandbox->cwd = WORK_PATH;
}

void case_send(struct container *container, const struct tool *tool,
	       const struct tool_case *tool_case)
{
	if (tool_case->args)
		protocol_send(container, tool->name, tool_case->args);
	else
		container_send(container, json_as_text(tool_case->input),
			       (size_t)json_object_get_string_len(tool_case->input));
}

static bool holds(const char *data, size_t length, const char *part)
{
	return !part || memmem(data, length, part, strlen(part));
}

static char *unexpected(const char *expected, const char *output)
{
	AUTO(free) char *got = text_excerpt(output, 300);
	return xasprintf("expected \"%s\" in the output, got \"%s\"", expected, got);
}

char *case_failure(const struct tool_case *tool_case, const struct outcome *outcome)
{
	if (outcome_kind(outcome))
		return outcome_text(outcome);
	if (outcome->status != tool_case->exit) {
		AUTO(free) char *ending = outcome_text(outcome);
		return xasprintf("expected exit status %d, got %s", tool_case->exit, ending);
	}
	if (!tool_case->args) {
		bool found =
			holds(buf_text(&outcome->out), outcome->out.length, tool_case->expect) ||
			holds(buf_text(&outcome->errors), outcome->errors.length,
			      tool_case->expect);
		return found ? NULL : unexpected(tool_case->expect, buf_text(&outcome->out));
	}

	AUTO(json_object_put) struct json_object *answer = protocol_answer(&outcome->out);
	if (!answer)
		return explain_silence(outcome);
	const char *text = protocol_answer_text(answer);
	if (tool_case->error != (json_get(answer, "error") != NULL)) {
		AUTO(free) char *got = text_excerpt(text, 300);
		return xasprintf("%s: %s",
				 tool_case->error ? "expected a tool error, got the output"
						  : "tool error",
				 got);
	}
	return holds(text, strlen(text), tool_case->expect) ? NULL
							    : unexpected(tool_case->expect, text);
}

struct case_ref *cases_of(const struct manifest *manifest, size_t *count)
{
	struct case_ref *cases = NULL;
	*count = 0;
	for (const struct tool *tool = manifest->tools;
	     tool < manifest->tools + manifest->tool_count; tool++)
		for (size_t i = 0; i < tool->case_count; i++)
			*APPEND(cases, *count) = (struct case_ref){ tool, &tool->cases[i], i + 1 };
	return cases;
}
