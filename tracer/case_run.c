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

static char *wrong_status(const struct tool_case *tool_case, const struct outcome *outcome)
{
	AUTO(free) char *ending = outcome_text(outcome);
	return xasprintf("expected exit status %d, got %s", tool_case->exit, ending);
}

static char *command_failure(const struct tool_case *tool_case, const struct outcome *outcome)
{
	if (outcome->status != tool_case->exit)
		return wrong_status(tool_case, outcome);
	bool found = holds(buf_text(&outcome->out), outcome->out.length, tool_case->expect) ||
		     holds(buf_text(&outcome->errors), outcome->errors.length, tool_case->expect);
	return found ? NULL : unexpected(tool_case->expect, buf_text(&outcome->out));
}

static char *call_failure(const struct tool_case *tool_case, const struct outcome *outcome)
{
	/* A case is judged by all of its output, however little of it a caller gets. */
	struct outcome whole = *outcome;
	whole.limits.answer = 0;
	AUTO(tool_result_free) struct tool_result result = tool_result_of(&whole);
	/* The status is the answer's, or the entrypoint's own. Neither hides the other. */
	if (outcome->status != tool_case->exit && (outcome->status || result.failure))
		return wrong_status(tool_case, outcome);

	AUTO(buf_free) struct buf text = {}, told = {};
	tool_value_text(result.error ? result.error : result.output, &text);
	if (result.failure)
		return buf_take(&text);
	tool_result_tell(&result, &told);
	AUTO(free) char *got = text_excerpt(buf_text(&told), 600);
	if (result.error && !tool_case->error)
		return MOVE(got);
	if (!result.error && tool_case->error)
		return xasprintf("expected a tool error, got the output: %s", got);
	if (result.exit != tool_case->exit && (result.exit || !outcome->status))
		return xasprintf("expected exit status %d, got %d: %s", tool_case->exit,
				 result.exit, got);
	return holds(buf_text(&text), text.length, tool_case->expect)
		       ? NULL
		       : unexpected(tool_case->expect, buf_text(&text));
}

char *case_failure(const struct tool_case *tool_case, const struct outcome *outcome)
{
	if (outcome_kind(outcome))
		return outcome_text(outcome);
	return (tool_case->args ? call_failure : command_failure)(tool_case, outcome);
}
