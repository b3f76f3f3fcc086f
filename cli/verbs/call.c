#include "base/alloc.h"
#include "base/interrupt.h"
#include "cli/common.h"
#include "sandbox/protocol.h"
#include "sandbox/work/workdir.h"

#include <stdio.h>

/* `*kind` says which step failed. */
static int make_call(const struct invocation *call, struct project_sandbox *box, const char **kind,
		     struct json_object **result, struct error *err)
{
	const struct tool *tool;
	AUTO(json_object_put) struct json_object *args = NULL;
	AUTO(free) char *profile = NULL, *work = NULL;
	*kind = "project";
	TRY(project_open(call->dir, NEED_LOCK, &box->project, err));
	*kind = "request";
	TRY(manifest_callable(box->project->manifest, call->args.items[0], &tool, err));
	TRY(read_call_args(call->args.items[1], &args, err));
	*kind = "profile";
	TRY(project_read_profile(box->project, tool->name, &profile, err));
	*kind = "work";
	if (flag_value(call, "work"))
		TRY(workdir_adopt(flag_value(call, "work"), &work, err));

	/* The locked image may start while its name is checked, but gets no request before that. */
	*kind = "engine";
	AUTO(container_release) struct container *container = NULL;
	TRY(project_sandbox_open_engine(box, engine_choice_of(call), true, err));
	if (!box->confirmed)
		TRY(project_sandbox_start(box, profile, work, &container, err));
	*kind = "image";
	TRY(project_sandbox_check_image(box, err));
	*kind = "engine";
	if (!container)
		TRY(project_sandbox_start(box, profile, work, &container, err));
	protocol_send(container, tool->name, args);
	TRY(container_wait(container, err));
	*result = protocol_result(&container->outcome);
	return 0;
}

static int run(const struct invocation *call, struct error *err)
{
	AUTO(project_sandbox_close) struct project_sandbox box = { 0 };
	AUTO(json_object_put) struct json_object *result = NULL;
	const char *kind;
	if (make_call(call, &box, &kind, &result, err) < 0)
		result = protocol_failure(interrupt_pending() ? "interrupted" : kind, err->text);
	out_json_line(result);
	fflush(stdout);
	if (json_get(result, "kind"))
		return STATUS_FAILED;
	return json_get(result, "error") ? STATUS_FINDING : STATUS_FINE;
}

VERB(call) = {
	.name = "call",
	.order = 50,
	.summary = "run one tool call in a fresh container, and print the result object",
	.usage = "[--work DIR] TOOL ARGS_JSON\n[--work DIR] TOOL - < ARGS_FILE",
	.example = "snug call run_shell '{\"command\": \"ls -la\"}'",
	.flags = (const struct flag[]){ FLAG_WORK, { 0 } },
	.min_args = 1,
	.max_args = 2,
	.run = run,
};
