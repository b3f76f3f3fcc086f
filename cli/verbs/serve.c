#include "runner/serve.h"
#include "base/text.h"
#include "cli/common.h"

#include <unistd.h>

static int read_count(const struct invocation *call, const char *flag, size_t least, size_t *out,
		      struct error *err)
{
	const char *text = flag_value(call, flag);
	uint64_t value = *out;
	if (text && (!text_to_u64(text, &value) || value < least || value > 128))
		return error_set(err, -EINVAL, "--%s must be from %zu to 128", flag, least);
	*out = value;
	return 0;
}

static int run(const struct invocation *call, struct error *err)
{
	struct serve_request request = { call->dir,
					 flag_value(call, "work"),
					 engine_choice_of(call),
					 .depth = 4,
					 .jobs = 8,
					 STDIN_FILENO,
					 STDOUT_FILENO };
	TRY(read_count(call, "pool", 0, &request.depth, err));
	TRY(read_count(call, "jobs", 1, &request.jobs, err));
	return serve_tools(&request, err);
}

VERB(serve) = {
	.name = "serve",
	.order = 60,
	.summary = "offer the tools over MCP on stdio, from a pool of single-use containers",
	.usage = "[--work DIR] [--pool N] [--jobs N]",
	.example = "snug serve --work agent-work",
	.flags =
		(const struct flag[]){
			FLAG_WORK,
			{ "pool", "N", "containers kept waiting for each tool (default: 4)" },
			{ "jobs", "N", "calls that run at once (default: 8)" },
			{ 0 },
		},
	.run = run,
};
