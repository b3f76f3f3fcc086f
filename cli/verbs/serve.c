#include "runner/serve.h"
#include "base/text.h"
#include "cli/flags.h"

#include <unistd.h>

static int read_count(const struct invocation *invocation, const char *flag, size_t least,
		      size_t *out, struct error *err)
{
	const char *text = flag_value(invocation, flag);
	uint64_t value = *out;
	if (text && (!text_to_u64(text, &value) || value < least || value > 128))
		return error_set(err, -EINVAL, "--%s must be from %zu to 128", flag, least);
	*out = value;
	return 0;
}

static int run(const struct invocation *invocation, struct error *err)
{
	struct serve_request request = { invocation->dir,
					 workdir_choice_of(invocation),
					 engine_choice_of(invocation),
					 .depth = 4,
					 .jobs = 8,
					 .adapts = !flag_value(invocation, "pool"),
					 STDIN_FILENO,
					 STDOUT_FILENO };
	TRY(read_count(invocation, "pool", 0, &request.depth, err));
	TRY(read_count(invocation, "jobs", 1, &request.jobs, err));
	return serve_tools(&request, err);
}

VERB(serve) = {
	.name = "serve",
	.order = 60,
	.summary = "offer the tools over MCP on stdio, from a pool of single-use containers",
	.usage = "[--work DIR [--adopt]] [--pool N] [--jobs N]",
	.example = "snug serve --work agent-work",
	.flags =
		(const struct flag[]){
			FLAGS_WORK,
			{ "pool", "N",
			  "containers kept waiting for each tool (default: 1 to 4, by need)" },
			{ "jobs", "N", "calls that run at once (default: 8)" },
			{},
		},
	.run = run,
};
