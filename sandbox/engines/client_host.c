/* Whether Docker or Podman can enforce the sandbox here, and which versions they are. */
#include "base/alloc.h"
#include "base/child.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/cgroup.h"
#include "sandbox/engines/client.h"

#include <unistd.h>

#define INFO_TIMEOUT 20

static int ask_info(struct engine *engine, struct json_object **info, struct error *err)
{
	TRY(client_run(&engine->program, INFO_TIMEOUT, info, err, "info", "--format={{json .}}"));
	AUTO(strv_free) struct strv complaints = {};
	json_get_texts(*info, "ServerErrors", &complaints);
	return complaints.count ? error_set(err, -ECONNREFUSED, "%s", complaints.items[0]) : 0;
}

static void note_runtime(struct engine *engine, const char *name, const char *version)
{
	if (!name || !version)
		return;
	const char *number =
		strstr(version, "version ") ? strstr(version, "version ") + 8 : version;
	engine->runtime = strstr(name, "crun") ? RUNTIME_CRUN : RUNTIME_RUNC;
	free(engine->runtime_version);
	engine->runtime_version = xasprintf("%s %.*s", name, (int)strcspn(number, " \n"), number);
}

static void note_podman(struct engine *engine, struct json_object *info)
{
	struct json_object *runtime = json_get(json_get(info, "host"), "ociRuntime");
	free(engine->version);
	engine->version = xstrdup_or_null(json_get_text(json_get(info, "version"), "Version"));
	const char *name = json_get_text(runtime, "name");
	note_runtime(engine, name ? path_base(name) : NULL, json_get_text(runtime, "version"));
}

void client_describe(struct engine *engine)
{
	struct error ignored;
	AUTO(json_object_put) struct json_object *answer = NULL;
	if (is_podman(engine)) {
		if (ask_info(engine, &answer, &ignored) == 0)
			note_podman(engine, answer);
		return;
	}
	if (client_run(&engine->program, INFO_TIMEOUT, &answer, &ignored, "version",
		       "--format={{json .Server}}") < 0)
		return;
	free(engine->version);
	engine->version = xstrdup_or_null(json_get_text(answer, "Version"));
	JSON_EACH(part, json_get(answer, "Components")) {
		const char *name = json_get_text(part, "Name");
		if (text_equal(name, "runc") || text_equal(name, "crun"))
			note_runtime(engine, name, json_get_text(part, "Version"));
	}
}

int client_open_docker(struct engine *engine, const char *runtime, struct error *err)
{
	/* The daemon's configuration chooses its runtime. */
	(void)runtime;
	static const char *const needs[][2] = {
		{ "MemoryLimit", "memory" },
		{ "SwapLimit", "swap" },
		{ "CpuCfsQuota", "CPU" },
		{ "PidsLimit", "pids" },
	};
	strv_add(&engine->program, "docker");
	AUTO(json_object_put) struct json_object *info = NULL;
	TRY(ask_info(engine, &info, err));
	for (size_t i = 0; i < COUNT(needs); i++)
		if (!json_object_get_boolean(json_get(info, needs[i][0])))
			return error_set(err, -ENOTSUP, "the daemon cannot limit %s", needs[i][1]);

	const char *security = json_compact(json_get(info, "SecurityOptions"));
	if (!strstr(security, "name=seccomp"))
		return error_set(err, -ENOTSUP, "the daemon has no seccomp support");
	if (strstr(security, "name=rootless") || strstr(security, "name=userns"))
		return error_set(err, -ENOTSUP,
				 "the daemon remaps user ids, so a tool could not write to /work");
	return 0;
}

int client_open_podman(struct engine *engine, const char *runtime, struct error *err)
{
	strv_add(&engine->program, "podman");
	/* Podman prefers crun and systemd, even on hosts where they cannot work. */
	AUTO(free) char *path = NULL;
	if (runtime || cgroup_layout() == CGROUP_HYBRID)
		path = child_find(runtime ? runtime : "runc");
	if (runtime && !path)
		return error_set(err, -ENOENT, "%s is not installed", runtime);
	if (path)
		strv_addf(&engine->program, "--runtime=%s", path);
	if (access("/run/systemd/system", F_OK) < 0)
		strv_add(&engine->program, "--cgroup-manager=cgroupfs");

	AUTO(json_object_put) struct json_object *info = NULL;
	TRY(ask_info(engine, &info, err));
	note_podman(engine, info);
	struct json_object *host = json_get(info, "host"), *security = json_get(host, "security");
	if (!json_object_get_boolean(json_get(security, "seccompEnabled")))
		return error_set(err, -ENOTSUP, "it has no seccomp support");
	if (!json_object_get_boolean(json_get(security, "rootless")))
		return cgroup_check(err);

	AUTO(strv_free) struct strv controllers = {};
	json_get_texts(host, "cgroupControllers", &controllers);
	if (!text_equal(json_get_text(host, "cgroupVersion"), "v2") ||
	    !strv_contains(&controllers, "memory") || !strv_contains(&controllers, "cpu") ||
	    !strv_contains(&controllers, "pids"))
		return error_set(
			err, -ENOTSUP,
			"without root it needs cgroup v2, with cpu, memory and pids delegated");
	return 0;
}

const char *client_advise_docker(int failure)
{
	return failure == -ENOENT
		       ? "apt install docker.io"
		       : "start the daemon, check DOCKER_HOST, and join the group docker";
}

const char *client_advise_podman(int failure)
{
	return failure == -ENOENT ? "apt install podman" : "see what `podman info` says";
}
