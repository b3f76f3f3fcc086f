/*
 * The mount namespace in which crun runs, made once for all of an engine's containers. A third of
 * a container's start goes on work that crun can be spared there.
 */
#include "base/alloc.h"
#include "base/cache.h"
#include "base/child.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tree.h"
#include "sandbox/engines/oci.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

/*
 * crun makes a cgroup in each hierarchy that it sees, and refuses a host that has both versions.
 * These hold none of the sandbox's limits. Nor does cpuset, but without it a JVM sees no limit.
 */
static bool is_needless(const char *hierarchy)
{
	return texts_contain(TEXTS("unified", "systemd", "blkio", "freezer", "hugetlb", "misc",
				   "net_cls", "net_cls,net_prio", "net_prio", "perf_event", "rdma"),
			     hierarchy);
}

/* The old mounts go, since every container's namespace begins as a copy of this one. */
static int hide_hierarchies(const char *scratch, struct error *err)
{
	AUTO(strv_free) struct strv names = {};
	AUTO(free) char *draft = path_join(scratch, "cgroup");
	if (tree_list(AT_FDCWD, CGROUP_ROOT, &names) < 0 || mkdir(draft, 0755) < 0)
		return error_errno(err, CGROUP_ROOT);
	STRV_EACH(name, &names) {
		AUTO(free)
		char *source = path_join(CGROUP_ROOT, name), *target = path_join(draft, name);
		if (!is_needless(name) &&
		    (mkdir(target, 0755) < 0 || mount(source, target, NULL, MS_BIND, NULL) < 0))
			return error_errno(err, "%s", source);
	}
	/* In a container they may be locked in place, and are then only covered. */
	umount2(CGROUP_ROOT, MNT_DETACH);
	if (mount(draft, CGROUP_ROOT, NULL, MS_BIND | MS_REC, NULL) < 0)
		return error_errno(err, CGROUP_ROOT);
	STRV_EACH(name, &names) {
		AUTO(free) char *spare = path_join(draft, name);
		umount2(spare, MNT_DETACH);
	}
	return 0;
}

static int furnish(const struct engine *engine, struct error *err)
{
	const char *runtime = engine->program.items[0], *states = engine->stage_dir;
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
	    mount("tmpfs", states, "tmpfs", 0, "mode=700") < 0)
		return error_errno(err, "a mount namespace");
	/* To keep containers from writing to its file, crun would do this and start itself again.
	 */
	if (mount(runtime, runtime, NULL, MS_BIND, NULL) < 0 ||
	    mount(NULL, runtime, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL) < 0)
		return error_errno(err, "%s", runtime);
	return cgroup_layout() == CGROUP_V2 ? 0 : hide_hierarchies(states, err);
}

/* Making and removing a network namespace is a tenth of a container's cost. */
static int add_network(const struct engine *engine, struct error *err)
{
	AUTO(free) char *path = path_join(engine->stage_dir, STAGE_NETWORK);
	if (setns(engine->stage, CLONE_NEWNS) < 0 || unshare(CLONE_NEWNET) < 0 ||
	    mknod(path, S_IFREG | 0600, 0) < 0 ||
	    mount("/proc/self/ns/net", path, NULL, MS_BIND, NULL) < 0)
		return error_errno(err, "a network namespace");
	return 0;
}

/* Opens the helper's mount namespace, and our folder in it. */
static int open_stage(struct engine *engine, pid_t helper, struct error *err)
{
	AUTO(free) char *namespace = xasprintf("/proc/%d/ns/mnt", helper);
	AUTO(free) char *folder = xasprintf("/proc/%d/root%s", helper, engine->stage_dir);
	fd_close(&engine->stage_folder);
	if ((engine->stage_folder = open(folder, O_PATH | O_CLOEXEC)) < 0 ||
	    (engine->stage = open(namespace, O_RDONLY | O_CLOEXEC)) < 0)
		return error_errno(err, "%s", folder);
	return 0;
}

/* Does `work` in a child. The first one's mount namespace becomes the stage. */
static int in_helper(struct engine *engine, int (*work)(const struct engine *, struct error *),
		     struct error *err)
{
	int line[2], r = 0;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, line) < 0)
		return error_errno(err, "socketpair");
	pid_t helper = fork();
	struct error report = {};
	if (helper == 0) {
		close(line[0]);
		work(engine, &report);
		send(line[1], &report, sizeof(report), MSG_NOSIGNAL);
		TEMP_FAILURE_RETRY(recv(line[1], &report, 1, 0));
		_exit(0);
	}
	close(line[1]);
	if (TEMP_FAILURE_RETRY(recv(line[0], &report, sizeof(report), 0)) != sizeof(report))
		error_format(&report, "no process could be started");
	else if (!*report.text && engine->stage < 0)
		r = open_stage(engine, helper, &report);
	close(line[0]);
	if (helper > 0)
		child_wait(helper);
	return r < 0 || *report.text
		       ? error_set(err, -EIO, "cannot prepare for crun: %s", report.text)
		       : 0;
}

/* Tells a folder from a later one of the same name, which may well have the same inode. */
static int64_t age_of(const char *path)
{
	struct stat status;
	return stat(path, &status) < 0
		       ? -1
		       : status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec;
}

int oci_stage_prepare(struct engine *engine, bool needs_network, struct error *err)
{
	/* A mount goes with its folder, when the cache is deleted. */
	if (engine->stage >= 0 && age_of(engine->stage_dir) != engine->stage_age)
		fd_close(&engine->stage);
	if (engine->stage < 0) {
		free(MOVE(engine->stage_dir));
		engine->has_empty_network = false;
		TRY(cache_dir("runtime", &engine->stage_dir, err));
		engine->stage_age = age_of(engine->stage_dir);
		TRY(in_helper(engine, furnish, err));
	}
	if (needs_network && !engine->has_empty_network) {
		TRY(in_helper(engine, add_network, err));
		engine->has_empty_network = true;
	}
	return 0;
}
