/* Drives runc or crun directly. */
#include "sandbox/engines/oci.h"

#include "base/alloc.h"
#include "base/child.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "sandbox/cgroup.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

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

static int create(struct launch *launch, struct error *err)
{
	snprintf(launch->id, sizeof(launch->id), "%s", path_base(launch->dir));
	AUTO(json_object_put) struct json_object *spec = NULL;
	TRY(oci_spec(launch, &spec, err));
	AUTO(free) char *path = path_join(launch->dir, "config.json");
	const char *text = json_compact(spec);
	return file_create(path, text, strlen(text), 0600, err);
}

/*
 * crun refuses a host that mounts both cgroup versions, so it gets a view with version 1 alone.
 * It still writes where version 2 was, which a private tmpfs takes.
 */
static int hide_unified_hierarchy(struct error *err)
{
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("tmpfs", CGROUP_ROOT "/unified", "tmpfs", 0, NULL) < 0)
		return error_errno(err, "cannot prepare the cgroup mounts for crun");
	return 0;
}

static int start(struct launch *launch, struct error *err)
{
	const struct engine *engine = launch->sandbox->engine;
	if (engine->runtime == RUNTIME_CRUN && cgroup_layout() == CGROUP_HYBRID)
		TRY(hide_unified_hierarchy(err));

	/* Detached, the workload gets our pipes themselves and becomes the keeper's own child. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || chdir(launch->dir) < 0)
		return error_errno(err, "%s", launch->dir);
	AUTO(strv_free) struct strv argv = {};
	strv_append(&argv, &engine->program);
	/* A state folder of its own: crun's filter cache confuses profiles that differ in errnos.
	 */
	strv_addf(&argv, "--root=%s/state", launch->dir);
	strv_add(&argv, "run", "--detach", "--pid-file=pid", launch->id);
	/* A runtime obeys many variables: with NOTIFY_SOCKET, it waits for the container. */
	AUTO(free) char *search = xstrdup_or_null(getenv("PATH"));
	if (clearenv() != 0 || (search && setenv("PATH", search, 1) < 0))
		return error_errno(err, "cannot clear the environment");
	fd_pass_on(launch->lease, true);
	return child_start(&argv, launch->stdio, &launch->pid, err);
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
	TRY(file_read("pid", KIB, &pid, err));
	launch->pid = (pid_t)strtol(buf_text(&pid), NULL, 10);
	launch->running = true;
	return launch->pid > 0 ? 0 : error_set(err, -ESRCH, "the runtime gave no process id");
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
	.create = create,
	.start = start,
	.reaped = reaped,
	.signal = send_signal,
	.destroy = destroy,
};
