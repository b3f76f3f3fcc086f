#include "runner/call.h"

#include "base/alloc.h"
#include "base/interrupt.h"

/* `*kind` says which step failed. */
static int make_call(const struct call_request *request, struct finished_call *call,
		     const char **kind, struct error *err)
{
	struct project_sandbox *box = &call->box;
	const struct tool *tool;
	AUTO(free) char *args = NULL;
	AUTO(free) char *profile = NULL;
	*kind = "project";
	TRY(project_open(request->dir, NEED_LOCK, &box->project, err));
	*kind = "request";
	TRY(manifest_callable(box->project->manifest, request->tool, &tool, err));
	TRY(protocol_read_args(request, tool, &args, err));
	*kind = "profile";
	TRY(project_read_profile(box->project, tool->name, &profile, err));
	*kind = "work";
	if (request->work.path)
		TRY(workdir_open(request->work, &call->work, err));

	/* The locked image may start while its name is checked, but gets no request before that. */
	*kind = "engine";
	AUTO(container_release) struct container *container = NULL;
	TRY(project_sandbox_open_engine(box, request->engine, true, err));
	struct sandbox sandbox = project_sandbox_for_answer(box, tool->name, profile, &call->work);
	if (!box->confirmed)
		TRY(container_start(&sandbox, &container, err));
	*kind = "image";
	TRY(project_sandbox_check_image(box, err));
	*kind = "engine";
	if (!container)
		TRY(container_start(&sandbox, &container, err));
	protocol_send(container, tool, args);
	TRY(container_wait(container, err));
	call->result = tool_result_of(&container->outcome);
	return 0;
}

void call_tool_once(const struct call_request *request, struct finished_call *out)
{
	struct error err;
	const char *kind;
	if (make_call(request, out, &kind, &err) < 0)
		out->result =
			tool_result_failure(interrupt_pending() ? "interrupted" : kind, err.text);
}

void finished_call_free(struct finished_call *call)
{
	tool_result_free(&call->result);
	project_sandbox_close(&call->box);
	workdir_release(&call->work);
}
