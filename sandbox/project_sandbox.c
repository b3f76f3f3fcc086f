#include "sandbox/project_sandbox.h"

#include "sandbox/engines/driver.h"
#include "sandbox/guest_paths.h"

static int resolve(const struct service *service, struct image **out, struct error *err)
{
	return engine_resolve(service->engine, service->project->manifest->image,
			      service->project->dir, out, err);
}

int service_open_engine(struct service *service, struct engine_choice choice, bool trust_lock,
			struct error *err)
{
	const struct project *project = service->project;
	choice.name = choice.name ? choice.name : project->manifest->engine;
	TRY(engine_open(choice, &service->engine, err));
	if (trust_lock)
		service->image = engine_recall(service->engine, project->lock->identity);
	service->confirmed = !service->image;
	if (!service->image)
		TRY(resolve(service, &service->image, err));
	TRY(sandbox_from_manifest(project->manifest, service->engine, service->image,
				  &service->entrypoint, &service->sandbox, err));
	service->sandbox.project_dir = project->dir;
	return 0;
}

int service_open(const char *dir, unsigned needs, struct engine_choice choice, struct service *out,
		 struct error *err)
{
	TRY(project_open(dir, needs, &out->project, err));
	return service_open_engine(out, choice, false, err);
}

int service_check_image(struct service *service, struct error *err)
{
	AUTO(image_free) struct image *current = NULL;
	if (!service->confirmed)
		TRY(resolve(service, &current, err));
	return project_check_image(service->project, current ? current : service->image, err);
}

int service_start(const struct service *service, const char *profile, const char *work,
		  struct container **out, struct error *err)
{
	struct sandbox sandbox = service->sandbox;
	sandbox.seccomp = profile;
	sandbox.work = work;
	return container_start(&sandbox, out, err);
}

int service_start_ahead(const struct service *service, const char *profile, const char *work,
			struct container **out, struct error *err)
{
	if (service->engine->driver->shares_pipes)
		return service_start(service, profile, work, out, err);
	AUTO(strv_free) struct strv argv = { 0 };
	strv_add(&argv, GUEST_BIN "/launcher");
	strv_append(&argv, service->sandbox.argv);
	struct service launched = *service;
	launched.sandbox.argv = &argv;
	launched.sandbox.guests = launched.sandbox.fifos = true;
	return service_start(&launched, profile, work, out, err);
}

void service_close(struct service *service)
{
	image_free(service->image);
	strv_free(&service->entrypoint);
	project_free(service->project);
	engine_close(service->engine);
	*service = (struct service){ 0 };
}
