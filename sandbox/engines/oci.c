/* Drives runc or crun directly. */
#include "sandbox/engines/oci.h"

#include "base/alloc.h"
#include "base/child.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "base/tree.h"
#include "sandbox/cgroup.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PID_FILE "snug.pid"
#define KEPT_FILTER "filter.bpf"

static const struct cgroup_place cgroups[] = { { "", "" }, {} };

static int open_oci(struct engine *engine, const char *runtime, struct error *err)
{
	if (geteuid() != 0)
		return error_set(err, -EPERM, "it needs root to set limits");
	AUTO(free) char *path = child_find(runtime ? runtime : "crun");
	if (!path && !runtime)
		path = child_find("runc");
	if (!path)
		return error_set(err, -ENOENT, "%s is not installed",
				 runtime ? runtime : "runc or crun");
	AUTO(free) char *absolute = realpath(path, NULL);
	strv_add(&engine->program, absolute ? absolute : path);
	engine->runtime = strstr(path_base(path), "crun") ? RUNTIME_CRUN : RUNTIME_RUNC;
	return cgroup_check(err);
}

static int check_helpers(struct error *err)
{
	AUTO(free) char *skopeo = child_find("skopeo"), *umoci = child_find("umoci");
	return skopeo && umoci ? 0 : error_set(err, -ENOPKG, "cannot unpack images");
}

static const char *advise(int failure)
{
	if (failure == -ENOPKG)
		return "apt install skopeo umoci";
	return failure == -EPERM ? "run as root, or use Docker" : "apt install crun skopeo umoci";
}

int runtime_version(const char *path, char **out, struct error *err)
{
	AUTO(strv_free) struct strv argv = {}, words = {};
	AUTO(buf_free) struct buf text = {};
	strv_add(&argv, path, "--version");
	TRY(child_run(&argv, 10, &text, NULL, err));
	strv_split(&words, buf_text(&text), " \n");
	if (words.count < 3)
		return error_set(err, -EPROTO, "%s --version gave no version", path);
	*out = xasprintf("%s %s", words.items[0], words.items[2]);
	return 0;
}

static void describe(struct engine *engine)
{
	struct error ignored;
	if (runtime_version(engine->program.items[0], &engine->runtime_version, &ignored) < 0)
		engine->runtime_version = NULL;
}

static int prepare(const struct sandbox *sandbox, struct error *err)
{
	struct engine *engine = sandbox->engine;
	oci_resolve_ahead(sandbox);
	return engine->runtime == RUNTIME_CRUN ? oci_stage_prepare(engine, sandbox->socketless, err)
					       : 0;
}

/*
 * Compiled filters are kept there, and crun confuses profiles that differ only in their errnos. So
 * each has a folder of its own.
 */
static char *state_root(const struct launch *launch)
{
	const struct sandbox *sandbox = launch->sandbox;
	if (sandbox->engine->stage < 0 || sandbox->weakness.capability)
		return path_join(launch->dir, "state");
	return path_join(sandbox->engine->stage_dir,
			 digest_of(sandbox->seccomp, strlen(sandbox->seccomp)).hex);
}

static char *state_file(const struct launch *launch, const char *name)
{
	return xasprintf("%s/%s/%s", launch->state, launch->id, name);
}

/* Hands crun what it compiled for an earlier container. One that ignores this compiles again. */
static void offer_filter(const struct launch *launch, struct json_object *spec)
{
	struct error ignored;
	AUTO(free) char *path = path_join(launch->state, KEPT_FILTER);
	AUTO(buf_free) struct buf filter = {}, text = {};
	if (file_read(path, MIB, &filter, &ignored) < 0 || !filter.length)
		return;
	text_add_base64(&text, filter.data, filter.length);
	json_set_text(json_set_object(spec, "annotations"), "run.oci.seccomp_bpf_data", text.data);
}

static int create(struct launch *launch, struct error *err)
{
	const struct engine *engine = launch->sandbox->engine;
	if (engine->stage >= 0 && setns(engine->stage, CLONE_NEWNS) < 0)
		return error_errno(err, "cannot enter the mounts for crun");
	snprintf(launch->id, sizeof(launch->id), "%s", path_base(launch->dir));
	launch->state = state_root(launch);
	AUTO(json_object_put) struct json_object *spec = NULL;
	TRY(oci_spec(launch, &spec, err));
	offer_filter(launch, spec);
	AUTO(free) char *path = path_join(launch->dir, "config.json");
	const char *text = json_compact(spec);
	return file_create(path, text, strlen(text), 0600, err);
}

static void add_runtime(const struct launch *launch, struct strv *argv)
{
	strv_append(argv, &launch->sandbox->engine->program);
	strv_addf(argv, "--root=%s", launch->state);
}

static int start(struct launch *launch, struct error *err)
{
	/* Detached, the workload gets our pipes themselves and becomes the keeper's own child. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || chdir(launch->dir) < 0)
		return error_errno(err, "%s", launch->dir);
	AUTO(strv_free) struct strv argv = {};
	AUTO(free) char *pid = state_file(launch, PID_FILE);
	add_runtime(launch, &argv);
	if (launch->sandbox->engine->runtime == RUNTIME_CRUN)
		strv_add(&argv, "create");
	else
		strv_add(&argv, "run", "--detach");
	strv_add(&argv, "--pid-file", pid, launch->id);
	/* A runtime obeys many variables: with NOTIFY_SOCKET, it waits for the container. */
	AUTO(free) char *search = xstrdup_or_null(getenv("PATH"));
	if (clearenv() != 0 || (search && setenv("PATH", search, 1) < 0))
		return error_errno(err, "cannot clear the environment");
	fd_pass_on(launch->lease, true);
	return child_start(&argv, launch->stdio, &launch->pid, err);
}

/*
 * `crun run --detach` forks twice more than `crun create`, and `crun start` is a whole program's
 * start for the sake of one byte.
 */
static int let_run(const struct launch *launch, struct error *err)
{
	AUTO(free) char *compiled = state_file(launch, "seccomp.bpf");
	AUTO(free) char *kept = path_join(launch->state, KEPT_FILTER);
	[[maybe_unused]] int r = link(compiled, kept);

	AUTO(free) char *gate = state_file(launch, "exec.fifo");
	AUTO(fd_close) int fd = open(gate, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0 && write(fd, "", 1) == 1)
		return 0;
	AUTO(strv_free) struct strv argv = {};
	add_runtime(launch, &argv);
	strv_add(&argv, "start", launch->id);
	return child_run(&argv, 10, NULL, NULL, err);
}

static int reaped(struct launch *launch, int status, struct error *err)
{
	launch->pid = 0;
	launch->status = status;
	launch->out_of_memory |= cgroup_number(cgroups, launch->id, CGROUP_OOM_KILLS) > 0;
	if (launch->running)
		return 0;
	if (status != 0)
		return error_set(err, -ECHILD, "%s could not start the container",
				 path_base(launch->sandbox->engine->program.items[0]));

	AUTO(buf_free) struct buf pid = {};
	AUTO(free) char *path = state_file(launch, PID_FILE);
	TRY(file_read(path, KIB, &pid, err));
	launch->pid = (pid_t)strtol(buf_text(&pid), NULL, 10);
	launch->running = true;
	if (launch->pid <= 0)
		return error_set(err, -ESRCH, "the runtime gave no process id");
	return launch->sandbox->engine->runtime == RUNTIME_CRUN ? let_run(launch, err) : 0;
}

static void send_signal(struct launch *launch, int number)
{
	if (launch->pid > 0)
		kill(launch->pid, number);
}

static int destroy(struct launch *launch)
{
	/* The workload is the init of its PID namespace, so all else dies with it. */
	send_signal(launch, SIGKILL);
	if (launch->pid > 0)
		child_wait(launch->pid);
	launch->pid = 0;
	if (!*launch->id)
		return 0;

	/* A runtime that was cut short may have left a child that is still joining the cgroup. */
	int r = cgroup_remove(launch->id);
	for (int tries = 0; !launch->running && tries < 1000 && waitpid(-1, NULL, WNOHANG) >= 0;
	     tries++) {
		usleep(2000);
		r = cgroup_remove(launch->id);
	}
	AUTO(free) char *state = path_join(launch->state, launch->id);
	tree_remove(state);
	return r;
}

static int sweep(const struct strv *program, const char *name)
{
	(void)program;
	return cgroup_remove(name);
}

const struct driver driver_oci = {
	.name = "oci",
	.shares_pipes = true,
	.sees_start = true,
	.start_cost = 3000,
	.cgroups = cgroups,
	.open = open_oci,
	.check_helpers = check_helpers,
	.advise = advise,
	.describe = describe,
	.resolve = oci_resolve,
	.recall = oci_recall,
	.inspect = oci_inspect,
	.sweep = sweep,
	.prepare = prepare,
	.create = create,
	.start = start,
	.reaped = reaped,
	.signal = send_signal,
	.destroy = destroy,
};
