/* The filter to record under is cached: it seldom differs, and is slow to compile. */
#include "base/alloc.h"
#include "base/cache.h"
#include "base/file.h"
#include "base/json.h"
#include "profile/policy.h"
#include "tracer/trace.h"

int recording_filter(const struct policy_input *input, struct filter **out, struct error *err)
{
	AUTO(policy_free) struct policy policy = {};
	policy_add_recording(&policy, input);
	AUTO(profile_free) struct profile *profile = policy_profile(&policy);
	AUTO(json_object_put) struct json_object *json = profile_to_json(profile);
	AUTO(free) char *path = NULL;
	AUTO(free)
	char *key =
		xasprintf("%s %u %s", SNUG_VERSION, filter_compiler_version(), json_compact(json));
	TRY(cache_entry("guards", key, &path, err));

	AUTO(buf_free) struct buf code = {};
	if (file_read(path, MIB, &code, err) == 0) {
		size_t length = code.length / sizeof(struct sock_filter);
		*out = xcalloc(1, sizeof(**out));
		**out = (struct filter){ (struct sock_filter *)buf_take(&code), length,
					 ABI_NATIVE };
		return 0;
	}
	TRY(filter_compile(profile, &ENGINE_MODEL_NATIVE, out, err));
	return file_replace(path, (*out)->code, (*out)->length * sizeof(*(*out)->code), err);
}
