/* One tool call in one fresh container. */
#pragma once

#include "sandbox/project_sandbox.h"
#include "sandbox/protocol.h"
#include "sandbox/work/workdir.h"

struct finished_call {
	struct tool_result result;

	/* Private. */
	struct project_sandbox box;
	struct workdir work;
};

/* Whatever goes wrong is a failure in the result. */
void call_tool_once(const struct call_request *request, struct finished_call *out);

/* Waits until the container has been removed, so use the result first. */
void finished_call_free(struct finished_call *call);
AUTO_VALUE(struct finished_call, finished_call_free)
