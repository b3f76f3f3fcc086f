/* The tool protocol: {"name", "args"} in, {"output"} or {"error"} out. And a case's verdict. */
#pragma once

#include "sandbox/container.h"

#define REQUEST_SIZE_LIMIT (32 * MIB)

/* Parses a call's arguments, which must be a JSON object. */
MUST_CHECK int protocol_parse_args(const char *text, size_t length, struct json_object **out,
				   struct error *err);

void protocol_send(struct container *container, const char *tool, struct json_object *args);

/* The result object, with only `output` or `error` in it, or NULL if `out` is not a whole answer.
 */
struct json_object *protocol_answer(const struct buf *out);

/* An answer's output or error, as text. */
RETURNS_NONNULL const char *protocol_answer_text(struct json_object *answer);

/* {"error", "kind"}, for a failure of the sandbox rather than of the tool. */
struct json_object *protocol_failure(const char *kind, const char *message);

/* The result of a container that has ended: the tool's answer, or a failure. */
struct json_object *protocol_result(const struct outcome *outcome);

/* Points a manifest's sandbox at a case: its command, if it has one, and its files. */
void case_prepare(struct sandbox *sandbox, const struct tool_case *tool_case);
void case_send(struct container *container, const struct tool *tool,
	       const struct tool_case *tool_case);

/* NULL if the case met its expectations; otherwise why not, for the caller to free. */
char *case_failure(const struct tool_case *tool_case, const struct outcome *outcome);

/* One case among all of a manifest's. */
struct case_ref {
	const struct tool *tool;
	const struct tool_case *tool_case;
	size_t number; /* within its tool, from 1 */
};

/* Every case, in the manifest's order. The caller frees the array. */
struct case_ref *cases_of(const struct manifest *manifest, size_t *count);
