/* A container's life under Docker or Podman: create, start attached, inspect, remove. */
#include "sandbox/engines/client.h"

#include "base/alloc.h"
#include "base/child.h"
#include "base/file.h"
#include "base/text.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define REMOVAL_TIMEOUT 20

int client_run_list(const struct strv *client, const char *const *args, double timeout,
		    struct json_object **json, struct error *err)
{
	AUTO(strv_free) struct strv argv = {};
	AUTO(buf_free) struct buf out = {};
	strv_append(&argv, client);
	strv_extend(&argv, args);
	TRY(child_run(&argv, timeout, &out, NULL, err));
	int r = json ? json_parse(buf_text(&out), out.length, JSON_STRICT, json, err) : 0;
	return r < 0 ? error_wrap(err, r, "the answer to %s %s", argv.items[0], args[0]) : 0;
}

static const struct strv *client_of(const struct launch *launch)
{
	return &launch->sandbox->engine->program;
}

/* Both clients merely warn when they drop a limit that the kernel lacks. */
static int refuse_dropped_limit(const char *warnings, struct error *err)
{
	if (!strcasestr(warnings, "discarded") && !strstr(warnings, "without swap") &&
	    !strstr(warnings, "not supported and ignored"))
		return 0;
	AUTO(free) char *text = text_excerpt(warnings, 400);
	return error_set(err, -ENOTSUP, "the engine cannot enforce a limit: %s", text);
}

static int create(struct launch *launch, struct error *err)
{
	AUTO(strv_free) struct strv argv = {}, words = {};
	AUTO(buf_free) struct buf out = {}, warnings = {};
	TRY(client_create_argv(launch, &argv, err));
	/* Podman hands systemd's sockets to the runtime, and through it to the container. */
	if (!launch->sandbox->command)
		TEXTS_EACH(name,
			   TEXTS("NOTIFY_SOCKET", "LISTEN_FDS", "LISTEN_FDNAMES", "LISTEN_PID"))
			unsetenv(name);
	fd_pass_on(launch->lease, true);
	int r = child_run(&argv, CLIENT_TIMEOUT, &out, &warnings, err);
	fd_pass_on(launch->lease, false);

	/* A daemon that fell silent may have created it all the same, under the name we chose. */
	if (r < 0 && !launch->sandbox->command)
		snprintf(launch->id, sizeof(launch->id), "%s", path_base(launch->dir));
	if (r < 0 && strstr(err->text, "bind source path does not exist") &&
	    strstr(err->text, "snug"))
		return error_wrap(err, r,
				  "the daemon cannot see this machine's files, which snug "
				  "must mount; use a local daemon");
	TRY(r);

	strv_split(&words, buf_text(&out), " \r\n");
	const char *id = words.count ? words.items[words.count - 1] : "";
	if (strlen(id) != 64 || id[strspn(id, "0123456789abcdef")])
		return error_set(err, -EPROTO, "%s create gave no container id", argv.items[0]);
	snprintf(launch->id, sizeof(launch->id), "%s", id);
	return launch->sandbox->command ? 0 : refuse_dropped_limit(buf_text(&warnings), err);
}

static int start(struct launch *launch, struct error *err)
{
	/* Podman's monitor drops a file "oom" into the current folder. */
	if (is_podman(launch->sandbox->engine) && chdir(launch->dir) < 0)
		return error_errno(err, "%s", launch->dir);
	const struct run_command *command = launch->sandbox->command;
	AUTO(strv_free) struct strv argv = {};
	strv_append(&argv, client_of(launch));
	strv_add(&argv, "start", "--attach");
	if (!command || command_switch(command, "interactive"))
		strv_add(&argv, "--interactive");
	strv_add(&argv, launch->id);
	return child_start(&argv, launch->stdio, &launch->pid, err);
}

static int reaped(struct launch *launch, int status, struct error *err)
{
	/* The client's own status does not tell the workload's failure from the engine's. */
	(void)status;
	launch->pid = 0;
	AUTO(json_object_put) struct json_object *state = NULL;
	TRY(client_run(client_of(launch), CLIENT_TIMEOUT, &state, err, "container", "inspect",
		       "--format={{json .State}}", launch->id));
	const char *complaint = json_get_text(state, "Error");
	const char *phase = json_get_text(state, "Status");
	if (complaint && *complaint)
		return error_set(err, -ECHILD, "the container could not start: %s", complaint);
	if (!text_equal(phase, "exited") && !text_equal(phase, "stopped"))
		return error_set(err, -ECHILD, "lost the container, which is %s",
				 phase ? phase : "gone");

	AUTO(free) char *marker = path_join(launch->dir, "oom");
	launch->status = json_object_get_int(json_get(state, "ExitCode"));
	launch->out_of_memory |=
		json_object_get_boolean(json_get(state, "OOMKilled")) || access(marker, F_OK) == 0;
	return 0;
}

static void send_signal(struct launch *launch, int number)
{
	struct error ignored;
	AUTO(free) char *option = xasprintf("--signal=%d", number);
	/* Just after the start there may be nothing to signal yet. */
	for (int tries = 0; tries < 10; tries++) {
		if (client_run(client_of(launch), REMOVAL_TIMEOUT, NULL, &ignored, "kill", option,
			       launch->id) == 0 ||
		    launch->running)
			return;
		usleep(200000);
	}
}

static int remove_container(const struct strv *client, const char *id, bool podman)
{
	struct error err;
	int r = client_run(client, REMOVAL_TIMEOUT, NULL, &err, "rm", "--force", "--volumes", id,
			   podman ? "--time=0" : NULL);
	return r == 0 || strcasestr(err.text, "no such container") || r == -ENOENT ? 0 : r;
}

/* By its label, since it may have the user's name for it and an id that nobody learnt. */
static int sweep(const struct strv *client, const char *name, bool podman)
{
	struct error err;
	AUTO(strv_free) struct strv argv = {}, ids = {};
	AUTO(buf_free) struct buf out = {};
	strv_append(&argv, client);
	strv_add(&argv, "ps", "--all", "--quiet");
	strv_addf(&argv, "--filter=label=" LEASE_LABEL "=%s", name);
	TRY(child_run(&argv, REMOVAL_TIMEOUT, &out, NULL, &err));
	strv_split(&ids, buf_text(&out), "\r\n");
	STRV_EACH(id, &ids)
		TRY(remove_container(client, id, podman));
	return 0;
}

static int sweep_docker(const struct strv *client, const char *name)
{
	return sweep(client, name, false);
}

static int sweep_podman(const struct strv *client, const char *name)
{
	return sweep(client, name, true);
}

static int destroy(struct launch *launch)
{
	int r = *launch->id ? remove_container(client_of(launch), launch->id,
					       is_podman(launch->sandbox->engine))
			    : 0;
	if (r == 0)
		*launch->id = '\0';
	if (launch->pid > 0) {
		kill(launch->pid, SIGKILL);
		child_wait(launch->pid);
	}
	launch->pid = 0;
	return r;
}

static int copy_out(const struct engine *engine, const char *id, const char *path, const char *dir,
		    struct error *err)
{
	AUTO(free)
	char *source = xasprintf("%s:%s", id, path), *target = path_join(dir, path_base(path));
	/* Podman follows a link unasked. */
	int r = client_run(&engine->program, CLIENT_TIMEOUT, NULL, err, "cp",
			   is_podman(engine) ? "--" : "--follow-link", source, target);
	TEXTS_EACH(absence, TEXTS("No such container:path", "not find the file",
				  "not be found on container"))
		if (r < 0 && strstr(err->text, absence))
			return 0;
	return r;
}

/* Without and with systemd. One list serves both, since `docker` is Podman on some hosts. */
static const struct cgroup_place cgroups[] = {
	{ "docker/", "" },
	{ "system.slice/docker-", ".scope" },
	{ "libpod_parent/libpod-", "" },
	{ "machine.slice/libpod-", ".scope/container" },
	{ "machine.slice/libpod-", ".scope" },
	{},
};

static const char *const settings[] = { "DOCKER_HOST",
					"DOCKER_CONTEXT",
					"DOCKER_CONFIG",
					"CONTAINER_HOST",
					"CONTAINERS_CONF",
					"CONTAINERS_STORAGE_CONF",
					NULL };

#define CLIENT_DRIVER(client)                                                                     \
	.name = #client, .has_client = true, .reads_profile_file = true, .picks_runtime = true,   \
	.start_cost = 20000, .cgroups = cgroups, .open = client_open_##client,                    \
	.advise = client_advise_##client, .describe = client_describe, .resolve = client_resolve, \
	.inspect = client_inspect, .copy_out = copy_out, .create = create, .start = start,        \
	.reaped = reaped, .signal = send_signal, .destroy = destroy, .settings = settings,        \
	.sweep = sweep_##client

const struct driver driver_docker = { CLIENT_DRIVER(docker) };
const struct driver driver_podman = {
	CLIENT_DRIVER(podman),
	.entrypoint_lists = true,
	.dialect = { .reads_errno_names = true, .ignores_min_kernel = true },
};
