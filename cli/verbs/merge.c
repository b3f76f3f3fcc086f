#include "profile/seccomp/merge.h"
#include "base/alloc.h"
#include "cli/flags.h"

#include <string.h>

static int run(const struct invocation *invocation, struct error *err)
{
	AUTO(engine_model_free) struct engine_model model = {};
	AUTO(profile_free) struct profile *merged = NULL;
	AUTO(strv_free) struct strv notes = {};
	TRY(engine_model_from_flags(invocation, &model, err));
	TRY(profile_merge_files(&invocation->args, flag_value(invocation, "intersect") != NULL,
				&model, &merged, &notes, err));
	out_notes(&notes);
	AUTO(free) char *text = profile_to_text(merged);
	return write_product(invocation, text, strlen(text), err);
}

VERB(merge) = {
	.name = "merge",
	.order = 110,
	.summary = "print the profile that allows what any, or all, of several allow",
	.usage = "[--intersect] FILE FILE...",
	.example = "snug merge seccomp/read_file.json seccomp/write_file.json",
	.flags =
		(const struct flag[]){
			{ "intersect", NULL, "allow only what all of them allow" },
			FLAG_OUTPUT,
			FLAGS_MODEL,
			{},
		},
	.min_args = 2,
	.max_args = SIZE_MAX,
	.run = run,
};
