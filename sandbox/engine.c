#include "sandbox/engine.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "project/engine_names.h"
#include "sandbox/engines/driver.h"
#include "sandbox/lease.h"

static struct engine *engine_new(const struct driver *driver, struct feedback feedback)
{
	/* From here on there are things to clean up. */
	interrupt_catch();
	struct engine *engine = xcalloc(1, sizeof(*engine));
	engine->driver = driver;
	engine->stage = engine->stage_folder = -1;
	engine->name = driver->name;
	engine->feedback = feedback;
	return engine;
}

int engine_open(struct engine_choice choice, struct engine **out, struct error *err)
{
	const char *runtime = choice.runtime ? choice.runtime : getenv("SNUG_RUNTIME");
	AUTO(strv_free) struct strv reasons = {};
	TEXTS_EACH(name, engine_names) {
		if (choice.name && !text_equal(choice.name, name))
			continue;
		AUTO(engine_close)
		struct engine *engine = engine_new(driver_find(name), choice.feedback);
		int r = engine->driver->open(engine, runtime && *runtime ? runtime : NULL, err);
		if (r == 0) {
			leases_sweep(engine->driver);
			*out = MOVE(engine);
		}
		if (r == 0 || r == -EINTR)
			return r;
		if (choice.name)
			return error_wrap(err, r, "the %s engine cannot be used", choice.name);
		strv_addf(&reasons, "%s: %s", name, err->text);
	}
	AUTO(free) char *list = strv_join(&reasons, "; ");
	return error_set(err, -ENODEV, "no engine can run the sandbox here (%s); see `snug doctor`",
			 list);
}

struct engine *engine_for_command(const struct run_command *command, struct feedback feedback)
{
	struct engine *engine = engine_new(driver_for_client(command->client.items[0]), feedback);
	strv_append(&engine->program, &command->client);
	leases_sweep(engine->driver);
	return engine;
}

void engine_close(struct engine *engine)
{
	if (!engine)
		return;
	keepers_tend(&engine->keepers, 0);
	strv_free(&engine->program);
	fd_close(&engine->stage);
	fd_close(&engine->stage_folder);
	free(engine->stage_dir);
	strv_free(&engine->profiles);
	strv_free(&engine->resolved);
	free(engine->version);
	free(engine->description);
	free(engine->runtime_version);
	free(engine);
}

const char *engine_describe(struct engine *engine)
{
	if (engine->description)
		return engine->description;
	if (!engine->runtime_version)
		engine->driver->describe(engine);
	return engine->description = xasprintf(
		       "%s%s%s (%s)", engine->name, engine->version ? " " : "",
		       engine->version ? engine->version : "",
		       engine->runtime_version ? engine->runtime_version : "runtime unknown");
}

void engine_add_to_json(struct engine *engine, struct json_object *object)
{
	const char *description = engine_describe(engine);
	json_set_text(object, "engine", engine->name);
	json_set_text(object, "engine_version", engine->version ? engine->version : SNUG_VERSION);
	json_set_text(object, "runtime", engine->runtime_version);
	json_set_text(object, "engine_description", description);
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

struct engine_model engine_model_of(struct engine *engine)
{
	if (engine->driver->picks_runtime)
		engine_describe(engine);
	return (struct engine_model){ ABI_NATIVE, engine->runtime,
				      .dialect = engine->driver->dialect };
}

int engine_model_choose(struct model_choice choice, struct engine_model *out, struct error *err)
{
	const char *arch = choice.arch, *runtime = choice.runtime;
	*out = ENGINE_MODEL_NATIVE;
	if (choice.engine)
		out->dialect = driver_find(choice.engine)->dialect;
	if (arch && !abi_find(arch, &out->abi))
		return error_set(
			err, -EINVAL,
			"unknown architecture \"%s\"; there are x86_64, aarch64, i386, x32 and arm",
			arch);
	if (runtime && strstr(path_base(runtime), "crun"))
		out->runtime = RUNTIME_CRUN;
	else if (runtime && !strstr(path_base(runtime), "runc"))
		return error_set(err, -EINVAL, "unknown runtime \"%s\"; there are runc and crun",
				 runtime);

	if (runtime && strchr(runtime, '/') && out->runtime == RUNTIME_RUNC) {
		AUTO(free) char *version = NULL;
		TRY(runtime_version(runtime, &version, err));
		out->old_runc = strverscmp(version, "runc 1.1.15") < 0;
	}
	STRV_EACH(cap, choice.caps)
		TRY(engine_model_add_cap(out, cap, err));
	return 0;
}
