#include "cli/flags.h"
#include "project/write.h"

static int run(const struct invocation *invocation, struct error *err)
{

	AUTO(strv_free) struct strv written = {};
	TRY(project_generate(invocation->dir, &written, err));
	if (invocation->json) {
		AUTO(json_object_put) struct json_object *result = json_object_new_object();
		json_set_bool(result, "ok", true);
		json_set(result, "written", json_texts(&written));
		out_json(result);
		return STATUS_FINE;
	}
	STRV_EACH(path, &written)
		out("wrote %s\n", path);
	if (!written.count)
		out("The profiles are up to date.\n");
	return STATUS_FINE;
}

VERB(generate) = {
	.name = "generate",
	.order = 30,
	.summary = "write the profiles from the lock and manifest, with no engine",
	.usage = "",
	.example = "snug generate",
	.run = run,
};
