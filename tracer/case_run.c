#include "tracer/case_run.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "sandbox/protocol.h"

void case_prepare(struct sandbox *sandbox, const struct policy_input *tool,
		  const struct tool_case *tool_case)
{
	sandbox_fit_tool(sandbox, tool);
	sandbox->is_call = tool_case->args != NULL;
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
		protocol_send(container, tool, json_compact(tool_case->args));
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

	AUTO(tool_result_free) struct tool_result result = protocol_result(outcome);
	AUTO(free) char *text = tool_result_text(&result);
	if (result.failure)
		return MOVE(text);
	if (tool_case->error != result.is_error) {
		AUTO(free) char *got = text_excerpt(text, 300);
		return xasprintf("%s: %s",
				 tool_case->error ? "expected a tool error, got the output"
						  : "tool error",
				 got);
	}
	return holds(text, strlen(text), tool_case->expect) ? NULL
							    : unexpected(tool_case->expect, text);
}
