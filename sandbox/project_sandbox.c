#include "sandbox/project_sandbox.h"

#include "sandbox/machine.h"

static int resolve(const struct project_sandbox *box, struct image **out, struct error *err)
{
	return engine_resolve(box->engine, box->project->manifest->image, box->project->dir, out,
			      err);
}

int project_sandbox_open_engine(struct project_sandbox *box, struct engine_choice choice,
				bool trust_lock, struct error *err)
{
	const struct project *project = box->project;
	choice.name = choice.name ? choice.name : project->manifest->engine;
	if (!box->engine)
		TRY(engine_open(choice, &box->engine, err));
	if (trust_lock)
		box->image = engine_recall(box->engine, project->lock->identity);
	box->confirmed = !box->image;
	if (!box->image)
		TRY(resolve(box, &box->image, err));
	TRY(sandbox_from_manifest(project->manifest, box->engine, box->image, &box->entrypoint,
				  &box->sandbox, err));
	box->sandbox.project_dir = project->dir;
	return machine_prepare(&box->sandbox, box->image, err);
}

int project_sandbox_open(const char *dir, unsigned needs, struct engine_choice choice,
			 struct project_sandbox *out, struct error *err)
{
	TRY(project_open(dir, needs, &out->project, err));
	return project_sandbox_open_engine(out, choice, false, err);
}

int project_sandbox_check_image(struct project_sandbox *box, struct error *err)
{
	AUTO(image_free) struct image *current = NULL;
	if (!box->confirmed)
		TRY(resolve(box, &current, err));
	const struct image *image = current ? current : box->image;
	return project_check_image(box->project, image->identity, &image->layers, err);
}

struct sandbox project_sandbox_for_call(const struct project_sandbox *box, const char *tool,
					const struct workdir *work)
{
	struct sandbox sandbox = box->sandbox;
	struct policy_input input = project_policy_input(box->project, tool);
	sandbox_fit_tool(&sandbox, &input);
	sandbox.is_call = true;
	sandbox.work = work && work->path ? work : NULL;
	return sandbox;
}

struct sandbox project_sandbox_for_answer(const struct project_sandbox *box, const char *tool,
					  const char *profile, const struct workdir *work)
{
	struct sandbox sandbox = project_sandbox_for_call(box, tool, work);
	sandbox.seccomp = profile;
	sandbox.ends_at_answer = true;
	return sandbox;
}

void project_sandbox_close(struct project_sandbox *box)
{
	image_free(box->image);
	strv_free(&box->entrypoint);
	project_free(box->project);
	engine_close(box->engine);
	*box = (struct project_sandbox){};
}
