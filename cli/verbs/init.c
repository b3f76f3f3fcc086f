#include "base/alloc.h"
#include "cli/flags.h"
#include "tracer/first_manifest.h"

static int run(const struct invocation *invocation, struct error *err)
{
	AUTO(free) char *path = NULL;
	TRY(first_manifest_write(invocation->args.items[0], invocation->dir,
				 engine_choice_of(invocation), &path, err));
	if (invocation->json)
		out_json_written(path);
	else
		out("Wrote %s. Add cases like your real calls, then run "
		    "`snug record` and `snug verify`.\n",
		    path);
	return STATUS_FINE;
}

VERB(init) = {
	.name = "init",
	.order = 10,
	.summary = "write a starter manifest for an image",
	.usage = "IMAGE",
	.example = "snug init python:3.11-slim",
	.min_args = 1,
	.max_args = 1,
	.run = run,
};
