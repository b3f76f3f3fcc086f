#include "runner/run.h"
#include "cli/flags.h"

#include <unistd.h>

static int run(const struct invocation *invocation, struct error *err)
{
	if (!invocation->command.count)
		return error_set(err, -EINVAL, "usage: snug run TOOL -- ARGV...");
	const char *timeout = flag_value(invocation, "timeout");
	struct limits limits = {};
	if (timeout && limits_set(&limits, "timeout", timeout, err) < 0)
		return error_wrap(err, -EINVAL, "--timeout");
	return run_under_tool(
		&(struct run_request){ call_request_of(invocation),
				       &invocation->command,
				       limits.timeout,
				       { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO } },
		err);
}

VERB(run) = {
	.name = "run",
	.order = 65,
	.summary = "run a command under a tool's profile, passing streams, signals and status",
	.usage = "[--work DIR [--adopt]] [--timeout SECONDS] TOOL -- ARGV...",
	.example = "snug run --work notes files -- mcp-server-filesystem /work",
	.flags = (const struct flag[]){ FLAGS_WORK,
					{ "timeout", "SECONDS",
					  "end it after this long (default: never)" },
					{} },
	.min_args = 1,
	.max_args = 1,
	.takes_command = true,
	.run = run,
};
