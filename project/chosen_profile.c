#include "project/chosen_profile.h"

#include "base/alloc.h"

int chosen_profile_open(const struct profile_choice *choice, struct chosen_profile *out,
			struct error *err)
{
	out->model = choice->model;
	out->tool = choice->tool;
	if (choice->file && choice->tool)
		return error_set(err, -EINVAL,
				 "--tool picks one of the project's profiles, not a file");
	if (!choice->file) {
		const struct tool *tool;
		TRY(project_open(choice->dir, NEED_LOCK, &out->project, err));
		if (out->tool)
			TRY(manifest_tool(out->project->manifest, out->tool, &tool, err));
		if (!choice->keep_abi)
			out->model.abi = out->project->lock->abi;
	}
	out->path = choice->file ? xstrdup(choice->file)
				 : project_profile_path(out->project, out->tool);
	return profile_load(out->path, &out->model, &out->profile, err);
}

int chosen_profile_compile(const struct chosen_profile *chosen, struct filter **out,
			   struct error *err)
{
	int r = filter_compile(chosen->profile, &chosen->model, out, err);
	return r < 0 ? error_wrap(err, r, "%s", chosen->path) : 0;
}

void chosen_profile_free(struct chosen_profile *chosen)
{
	project_free(chosen->project);
	profile_free(chosen->profile);
	free(chosen->path);
}
