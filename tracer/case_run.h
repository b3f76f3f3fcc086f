/* Running one case in the sandbox, and its verdict. */
#pragma once

#include "project/cases.h"
#include "sandbox/container.h"

/* Points a manifest's sandbox at a case: its command, if it has one, and its files. */
void case_prepare(struct sandbox *sandbox, const struct policy_input *tool,
		  const struct tool_case *tool_case);
void case_send(struct container *container, const struct tool *tool,
	       const struct tool_case *tool_case);

/* NULL if the case met its expectations; otherwise why not, for the caller to free. */
char *case_failure(const struct tool_case *tool_case, const struct outcome *outcome);
