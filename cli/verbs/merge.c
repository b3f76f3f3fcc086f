#include "profile/seccomp/merge.h"
#include "base/alloc.h"
#include "cli/common.h"

#include <string.h>

static int run(const struct invocation *call, struct error *err)
{
	AUTO(engine_model_free) struct engine_model model = { 0 };
	AUTO(profile_free) struct profile *merged = NULL;
	AUTO(strv_free) struct strv notes = { 0 };
	TRY(engine_model_from_flags(call, &model, err));
	TRY(profile_merge_files(&call->args, flag_value(call, "intersect") != NULL, &model, &merged,
				&notes, err));
	note_all(&notes);
	AUTO(free) char *text = profile_to_text(merged);
	return write_product(call, text, strlen(text), err);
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
			FLAGS_TARGET,
			{ 0 },
		},
	.min_args = 2,
	.max_args = SIZE_MAX,
	.run = run,
};
