/* The tool protocol: {"name", "args"} in, {"output"} or {"error"} out. */
#pragma once

#include "base/json.h"
#include "sandbox/container.h"

#define REQUEST_SIZE_LIMIT (32 * MIB)

/* One call of a project's tool, as a person asks for it. */
struct call_request {
	const char *dir, *tool;
	const char *args; /* a JSON object; NULL to read it from `args_fd` */
	int args_fd;
	const char *work; /* a host folder; NULL for a private one */
	struct engine_choice engine;
};

/* Arguments are the text of one JSON object on one line. The caller frees it. */
MUST_CHECK int protocol_read_args(const struct call_request *request, char **out,
				  struct error *err);

/* A tool with a list of programs gets that too, as "programs". */
void protocol_send(struct container *container, const struct tool *tool, const char *args);

/* What came of a call: the tool's answer, or a failure of the sandbox. */
struct tool_result {
	char *value; /* the output, or with `is_error` the error: any JSON value, as text */
	bool is_error;
	const char *failure; /* if the error is the sandbox's and not the tool's, its kind */
};

/* The result of a container that has ended. */
struct tool_result protocol_result(const struct outcome *outcome);

struct tool_result protocol_failure(const char *kind, const char *message);

/* What a string says, or else the value's JSON. The caller frees it. */
RETURNS_NONNULL char *tool_result_text(const struct tool_result *result);

/* {"output"}, {"error"}, or for a failure {"error", "kind"}. It borrows from the result. */
struct json_object *tool_result_to_json(const struct tool_result *result);

void tool_result_free(struct tool_result *result);
AUTO_VALUE(struct tool_result, tool_result_free)
