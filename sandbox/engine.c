#include "sandbox/engine.h"

#include "base/alloc.h"
#include "base/child.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "sandbox/engines/driver.h"

static const struct driver *const drivers[] = { &driver_oci, &driver_docker, &driver_podman };

const char *engine_name_at(size_t index)
{
	return index < COUNT(drivers) ? drivers[index]->name : NULL;
}

static void stay_quiet(const char *activity, size_t done, size_t total)
{
	(void)activity, (void)done, (void)total;
}

static struct engine *engine_new(const struct driver *driver, progress_fn *progress)
{
	/* From here on there are things to clean up. */
	interrupt_catch();
	struct engine *engine = xcalloc(1, sizeof(*engine));
	engine->driver = driver;
	engine->name = driver->name;
	engine->podman = driver == &driver_podman;
	engine->progress = progress ? progress : stay_quiet;
	return engine;
}

int engine_check_name(const char *name, struct error *err)
{
	AUTO(strv_free) struct strv names = { 0 };
	for (size_t i = 0; i < COUNT(drivers); i++)
		strv_add(&names, drivers[i]->name);
	if (!name || strv_contains(&names, name))
		return 0;
	AUTO(free) char *hint = text_suggest_or_list(name, &names);
	return error_set(err, -EINVAL, "unknown engine \"%s\"%s", name, hint);
}

int engine_open(struct engine_choice choice, struct engine **out, struct error *err)
{
	const char *runtime = choice.runtime ? choice.runtime : getenv("SNUG_RUNTIME");
	AUTO(strv_free) struct strv reasons = { 0 };
	for (size_t i = 0; i < COUNT(drivers); i++) {
		if (choice.name && !text_equal(choice.name, drivers[i]->name))
			continue;
		AUTO(engine_close) struct engine *engine = engine_new(drivers[i], choice.progress);
		int r = drivers[i]->open(engine, runtime && *runtime ? runtime : NULL, err);
		if (r == 0)
			*out = MOVE(engine);
		if (r == 0 || r == -EINTR)
			return r;
		if (choice.name)
			return error_wrap(err, r, "the %s engine cannot be used", choice.name);
		strv_addf(&reasons, "%s: %s", drivers[i]->name, err->text);
	}
	AUTO(free) char *list = strv_join(&reasons, "; ");
	return error_set(err, -ENODEV, "no engine can run the sandbox here (%s); see `snug doctor`",
			 list);
}

struct engine *engine_for_command(const struct run_command *command, progress_fn *progress)
{
	bool podman = text_equal(path_base(command->client.items[0]), "podman");
	struct engine *engine = engine_new(podman ? &driver_podman : &driver_docker, progress);
	strv_append(&engine->program, &command->client);
	return engine;
}

void engine_close(struct engine *engine)
{
	if (!engine)
		return;
	for (size_t i = 0; i < engine->keeper_count; i++)
		child_wait(engine->keepers[i]);
	strv_free(&engine->program);
	free(engine->keepers);
	free(engine->version);
	free(engine->runtime_version);
	free(engine);
}

char *engine_describe(struct engine *engine)
{
	if (!engine->runtime_version)
		engine->driver->describe(engine);
	return xasprintf("%s%s%s (%s)", engine->name, engine->version ? " " : "",
			 engine->version ? engine->version : "",
			 engine->runtime_version ? engine->runtime_version : "runtime unknown");
}

bool reference_is_file(const char *reference)
{
	return text_after(reference, "oci:") || text_after(reference, "docker-archive:");
}

int engine_resolve(struct engine *engine, const char *reference, const char *dir,
		   struct image **out, struct error *err)
{
	AUTO(free) char *full = NULL;
	if (reference_is_file(reference)) {
		const char *path = strchr(reference, ':') + 1;
		AUTO(free) char *joined = path_join(dir, path);
		full = xasprintf("%.*s%s", (int)(path - reference), reference, joined);
	}
	int r = engine->driver->resolve(engine, full ? full : reference, out, err);
	return r < 0 ? error_wrap(err, r, "image %s", reference) : 0;
}

struct image *engine_recall(const struct engine *engine, const char *identity)
{
	return engine->driver->recall ? engine->driver->recall(identity) : NULL;
}

struct engine_model engine_model_of(const struct engine *engine)
{
	return (struct engine_model){ ABI_NATIVE, engine->runtime, .podman = engine->podman };
}
