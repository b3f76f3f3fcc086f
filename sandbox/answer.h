/* What came of a call: the tool's answer, or a failure of the sandbox. */
#pragma once

#include "base/json.h"
#include "sandbox/container.h"

struct tool_result {
	char *output, *error; /* any JSON value, as text; one of them may be NULL */
	const char *failure; /* if the error is the sandbox's and not the tool's, its kind */
	int exit; /* the command's; 128 + N after signal N */
	size_t truncated; /* bytes left out of the middle */
	struct strv notes;
	struct strv image_types, images; /* the images are in base64 */
};

/* The result of a container that has ended. Its text is cut to the limit `answer`, if that is set.
 */
struct tool_result tool_result_of(const struct outcome *outcome);

struct tool_result tool_result_failure(const char *kind, const char *message);

static inline bool tool_result_failed(const struct tool_result *result)
{
	return result->error || result->exit;
}

/* Appends what `output` or `error` says: a string's text, or another value's JSON. */
void tool_value_text(const char *value, struct buf *out);

/* Appends all that a model should read: the error, the output, the status and the notes. */
void tool_result_tell(const struct tool_result *result, struct buf *out);

/* As `snug call` prints it. It borrows from the result. */
struct json_object *tool_result_to_json(const struct tool_result *result);

void tool_result_free(struct tool_result *result);
AUTO_VALUE(struct tool_result, tool_result_free)
