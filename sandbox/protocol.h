/* The tool protocol: {"name", "args"} in, and an answer out. */
#pragma once

#include "sandbox/answer.h"

#define REQUEST_SIZE_LIMIT (32 * MIB)

/* One call of a project's tool, as a person asks for it. */
struct call_request {
	const char *dir, *tool;
	const char *args; /* a JSON object; NULL to read it from `args_fd` */
	int args_fd;
	struct workdir_choice work;
	struct engine_choice engine;
};

/* Arguments are the text of one JSON object on one line, and fit the tool. The caller frees it. */
MUST_CHECK int protocol_read_args(const struct call_request *request, const struct tool *tool,
				  char **out, struct error *err);

/* A tool with a list of programs gets that too, as "programs". */
void protocol_send(struct container *container, const struct tool *tool, const char *args);
