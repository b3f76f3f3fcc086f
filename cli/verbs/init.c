#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/common.h"
#include "tracer/first_manifest.h"

#include <sys/stat.h>

static int run(const struct invocation *call, struct error *err)
{
	const char *image = call->args.items[0];
	AUTO(free) char *path = path_join(call->dir, MANIFEST_NAME);
	struct stat existing;
	if (lstat(path, &existing) == 0)
		return error_set(err, -EEXIST, "%s exists already, and was left as it is", path);
	TRY(file_make_dirs(call->dir, 0777, err));

	AUTO(json_object_put) struct json_object *root = NULL;
	int r = first_manifest_for_image(image, call->dir, engine_choice_of(call), &root, err);
	if (r == -EINTR || r == -EINVAL)
		return r;
	if (r < 0) {
		out_note("the image was not tried, so the cases are generic: %s", err->text);
		root = first_manifest_generic(image);
	}
	if (call->engine)
		json_set_text(root, "engine", call->engine);
	AUTO(free) char *text = json_pretty(root);
	TRY(file_replace(path, text, strlen(text), err));

	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", true);
	json_set_text(result, "written", path);
	if (call->json)
		out_json(result);
	else
		out("Wrote %s. Add cases like your real calls, then run `snug record` and `snug "
		    "verify`.\n",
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
