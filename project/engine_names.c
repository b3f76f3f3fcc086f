#include "project/engine_names.h"

#include "base/alloc.h"
#include "base/text.h"

const char *const engine_names[] = { "oci", "docker", "podman", NULL };

int engine_check_name(const char *name, struct error *err)
{
	if (!name || texts_contain(engine_names, name))
		return 0;
	AUTO(strv_free) struct strv names = {};
	strv_extend(&names, engine_names);
	AUTO(free) char *hint = text_suggest_or_list(name, &names);
	return error_set(err, -EINVAL, "unknown engine \"%s\"%s", name, hint);
}
