#include "sandbox/protocol.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/json_span.h"
#include "base/text.h"
#include "project/parameters.h"

/* People also type comments, single quotes and trailing commas. */
static int standardize(struct buf *text, struct error *err)
{
	AUTO(json_object_put) struct json_object *value = NULL;
	TRY(json_parse(buf_text(text), text->length, JSON_TYPED, &value, err));
	text->length = 0;
	buf_puts(text, json_compact(value));
	return 0;
}

int protocol_read_args(const struct call_request *request, const struct tool *tool, char **out,
		       struct error *err)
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
	TRY(tool_check_parameters(tool, err));
	TRY(tool_check_arguments(tool, args, err));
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
