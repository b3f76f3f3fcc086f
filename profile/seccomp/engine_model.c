/* Which of a profile's scoped rules apply to a container. */
#include "base/alloc.h"
#include "base/text.h"
#include "profile/seccomp/profile.h"

#include <ctype.h>
#include <sys/capability.h>
#include <sys/utsname.h>

/* Every capability that libcap has a name for, without CAP_. */
static void list_capabilities(struct strv *out)
{
	for (bool named = true; named;) {
		char *name = cap_to_name((cap_value_t)out->count);
		for (char *c = name; c && *c; c++)
			*c = (char)toupper((unsigned char)*c);
		named = name && text_after(name, "CAP_");
		if (named)
			strv_add(out, text_after(name, "CAP_"));
		cap_free(name);
	}
}

void engine_model_free(struct engine_model *model)
{
	strv_free(&model->caps);
}

int engine_model_add_cap(struct engine_model *model, const char *name, struct error *err)
{
	AUTO(strv_free) struct strv known = {};
	list_capabilities(&known);
	const char *bare = strncasecmp(name, "CAP_", 4) == 0 ? name + 4 : name;
	bool found = strcasecmp(name, "none") == 0;
	STRV_EACH(cap, &known) {
		if (strcasecmp(bare, cap) == 0 || strcasecmp(bare, "all") == 0) {
			AUTO(free) char *full = xasprintf("CAP_%s", cap);
			strv_add_unique(&model->caps, full);
			found = true;
		}
	}
	if (found)
		return 0;
	AUTO(free) char *hint = text_suggest(bare, &known);
	return error_set(err, -EINVAL, "unknown capability \"%s\"%s", name, hint);
}

static bool kernel_at_least(const char *version)
{
	struct utsname host;
	return uname(&host) == 0 && strverscmp(host.release, version) >= 0;
}

static size_t caps_held(const struct rule_scope *scope, const struct engine_model *model)
{
	size_t held = 0;
	STRV_EACH(cap, &scope->caps)
		held += strv_contains(&model->caps, cap);
	return held;
}

bool rule_applies(const struct rule *rule, const struct engine_model *model)
{
	const struct rule_scope *in = &rule->includes, *ex = &rule->excludes;
	const char *host = abis[abis[model->abi].host].go_name;
	if (strv_contains(&ex->arches, host) || caps_held(ex, model))
		return false;
	if ((in->arches.count && !strv_contains(&in->arches, host)) ||
	    caps_held(in, model) < in->caps.count)
		return false;
	return model->dialect.ignores_min_kernel ||
	       (!(ex->min_kernel && kernel_at_least(ex->min_kernel)) &&
		(!in->min_kernel || kernel_at_least(in->min_kernel)));
}
