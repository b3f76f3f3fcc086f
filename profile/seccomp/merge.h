#pragma once

#include "profile/seccomp/profile.h"

/*
 * A profile that on `model` allows exactly the calls that either profile allows, or with
 * `intersect` those that both do. The evaluator proves this of the result; where no profile can
 * say it, the result is -ENOTSUP and names the call. What had to be left out is added to `notes`.
 */
MUST_CHECK int profile_merge(const struct profile *a, const struct profile *b, bool intersect,
			     const struct engine_model *model, struct profile **out,
			     struct strv *notes, struct error *err);

/* The same for two or more files. */
MUST_CHECK int profile_merge_files(const struct strv *paths, bool intersect,
				   const struct engine_model *model, struct profile **out,
				   struct strv *notes, struct error *err);
