/* The profile that a verb works on: a file that was named, or else one of the project's. */
#pragma once

#include "project/project.h"

struct profile_choice {
	const char *dir;
	const char *file; /* NULL for one of the project's */
	const char *tool; /* NULL for seccomp.json */
	struct engine_model model;
	bool keep_abi; /* else a project's profile is read for the lock's machine */
};

static inline void profile_choice_free(struct profile_choice *choice)
{
	engine_model_free(&choice->model);
}
AUTO_VALUE(struct profile_choice, profile_choice_free)

struct chosen_profile {
	struct project *project; /* NULL for a named file */
	const char *tool;
	char *path;
	struct engine_model model; /* borrowed from the choice */
	struct profile *profile;
};

/* `out` needs chosen_profile_free() even on failure. */
MUST_CHECK int chosen_profile_open(const struct profile_choice *choice, struct chosen_profile *out,
				   struct error *err);
MUST_CHECK int chosen_profile_compile(const struct chosen_profile *chosen, struct filter **out,
				      struct error *err);
void chosen_profile_free(struct chosen_profile *chosen);
AUTO_VALUE(struct chosen_profile, chosen_profile_free)
