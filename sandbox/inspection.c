#include "sandbox/inspection.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/text.h"
#include "profile/policy.h"

void inspection_free(struct inspection *inspection)
{
	strv_free(&inspection->shared);
	strv_free(&inspection->devices);
	strv_free(&inspection->env);
	strv_free(&inspection->caps);
	mounts_free(&inspection->mounts);
	free(MOVE(inspection->seccomp));
}

void inspection_add_mount(struct inspection *inspection, const char *source, const char *target,
			  const char *kind)
{
	struct error ignored;
	AUTO(free) char *guests = NULL;
	if (cache_dir("guests", &guests, &ignored) < 0 || !text_after(source, guests) ||
	    source[strlen(guests)] != '/')
		mounts_add(&inspection->mounts, source, target, kind);
}

int inspection_filter(const struct inspection *inspection, struct engine *engine,
		      const char *profile, struct filter **out, struct error *err)
{
	struct engine_model model = engine_model_of(engine);
	model.caps = inspection->caps;
	profile = profile ? profile : inspection->seccomp;
	if (profile)
		return filter_from_text(text_equal(profile, SECCOMP_NONE) ? "{}" : profile, &model,
					out, err);
	AUTO(profile_free) struct profile *builtin = profile_docker_default(ABI_NATIVE);
	return filter_compile(builtin, &model, out, err);
}
