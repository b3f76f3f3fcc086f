#include "sandbox/protocol.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/json_span.h"
#include "base/text.h"

/* People also type comments, single quotes and trailing commas. */
static int standardize(struct buf *text, struct error *err)
{
	AUTO(json_object_put) struct json_object *value = NULL;
	TRY(json_parse(buf_text(text), text->length, JSON_TYPED, &value, err));
	text->length = 0;
	buf_puts(text, json_compact(value));
	return 0;
}

int protocol_read_args(const struct call_request *request, char **out, struct error *err)
{
	AUTO(buf_free) struct buf text = {};
	int r = 0;
	if (request->args)
		buf_puts(&text, request->args);
	else
		r = fd_read_all(request->args_fd, REQUEST_SIZE_LIMIT, &text);
	if (r < 0)
		return error_set(err, r, "the arguments on stdin: %s",
				 r == -EFBIG ? "larger than the limit of 32m" : strerror(-r));

	struct json_span args;
	if (json_span_of(buf_text(&text), text.length, &args, err) < 0) {
		if (standardize(&text, err) < 0)
			return error_wrap(err, -EINVAL, "the arguments");
		if (json_span_of(text.data, text.length, &args, err) < 0)
			return error_set(
				err, -EINVAL,
				"the arguments hold NaN or Infinity, which JSON cannot carry");
	}
	if (json_span_kind(args) != '{')
		return error_set(err, -EINVAL, "the arguments must be a JSON object");
	*out = json_span_compact(args);
	return 0;
}

void protocol_send(struct container *container, const struct tool *tool, const char *args)
{
	AUTO(json_object_put)
	struct json_object *programs = tool->programs.count ? json_texts(&tool->programs) : NULL;
	AUTO(free)
	char *request =
		xasprintf("{\"name\":\"%s\",\"args\":%s%s%s}\n", tool->name, args,
			  programs ? ",\"programs\":" : "", programs ? json_compact(programs) : "");
	container_send(container, request, strlen(request));
}

static bool read_answer(const struct buf *out, struct tool_result *result)
{
	struct error ignored;
	struct json_span whole;
	if (json_span_of(buf_text(out), out->length, &whole, &ignored) < 0)
		return false;

	/* Only one value is kept, so a tool cannot pass for the sandbox by adding `kind`. */
	struct json_span error = json_span_get(whole, "error");
	struct json_span value = json_span_kind(error) ? error : json_span_get(whole, "output");
	if (value.start)
		*result = (struct tool_result){ json_span_compact(value), json_span_kind(error) };
	return value.start != NULL;
}

struct tool_result protocol_failure(const char *kind, const char *message)
{
	AUTO(json_object_put) struct json_object *text = json_text(message);
	return (struct tool_result){ xstrdup(json_compact(text)), true, kind };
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
	if (!kind && read_answer(&outcome->out, &answer))
		return answer;
	AUTO(free) char *message = kind ? outcome_text(outcome) : explain_silence(outcome);
	return protocol_failure(kind ? kind : "protocol", message);
}

char *tool_result_text(const struct tool_result *result)
{
	char *text =
		json_span_text((struct json_span){ result->value, strchr(result->value, '\0') });
	return text ? text : xstrdup(result->value);
}

struct json_object *tool_result_to_json(const struct tool_result *result)
{
	struct json_object *object = json_object_new_object();
	json_set(object, result->is_error ? "error" : "output", json_verbatim(result->value));
	if (result->failure)
		json_set_text(object, "kind", result->failure);
	return object;
}

void tool_result_free(struct tool_result *result)
{
	free(MOVE(result->value));
}
