/* One command under a tool's profile, with its streams, signals and status passed through. */
#pragma once

#include "sandbox/protocol.h"

struct run_request {
	struct call_request call; /* without arguments */
	const struct strv *argv;
	double timeout; /* 0 for none */
	int stdio[3];
};

/* Gives the command's status. Where a limit ended it or one of its processes, a note says so. */
MUST_CHECK int run_under_tool(const struct run_request *request, struct error *err);
