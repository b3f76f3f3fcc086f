#include "runner/call.h"
#include "cli/flags.h"

#include <stdio.h>

static int run(const struct invocation *invocation, struct error *err)
{
	(void)err;
	struct call_request request = call_request_of(invocation);
	AUTO(finished_call_free) struct finished_call done = {};
	call_tool_once(&request, &done);

	AUTO(json_object_put) struct json_object *result = tool_result_to_json(&done.result);
	out_json_line(result);
	fflush(stdout);
	if (done.result.failure)
		return STATUS_FAILED;
	return tool_result_failed(&done.result) ? STATUS_FINDING : STATUS_FINE;
}

VERB(call) = {
	.name = "call",
	.order = 50,
	.summary = "run one tool call in a fresh container, and print the result object",
	.usage = "[--work DIR [--adopt]] TOOL ARGS_JSON\n[--work DIR [--adopt]] TOOL - < ARGS_FILE",
	.example = "snug call run_shell '{\"command\": \"ls -la\"}'",
	.flags = (const struct flag[]){ FLAGS_WORK, {} },
	.min_args = 1,
	.max_args = 2,
	.run = run,
};
