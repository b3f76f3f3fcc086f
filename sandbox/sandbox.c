#include "sandbox/sandbox.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/guests.h"
#include "sandbox/machine.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#define ID_FOR_ROOT 10001
#define OPEN_FILES 4096
#define EMPTY_AND_READ_ONLY "ro,noexec,nosuid,nodev,size=4096"

uid_t sandbox_uid(void)
{
	return geteuid() ? geteuid() : ID_FOR_ROOT;
}

gid_t sandbox_gid(void)
{
	return geteuid() && getegid() ? getegid() : ID_FOR_ROOT;
}

uint64_t sandbox_open_files(bool by_daemon)
{
	struct rlimit own;
	return by_daemon || getrlimit(RLIMIT_NOFILE, &own) < 0 || own.rlim_max > OPEN_FILES
		       ? OPEN_FILES
		       : own.rlim_max;
}

int sandbox_from_manifest(const struct manifest *manifest, struct engine *engine,
			  const struct image *image, struct strv *argv, struct sandbox *out,
			  struct error *err)
{
	if (manifest->builtin) {
		strv_add(argv, GUEST_BIN "/entrypoint");
	} else if (manifest->entrypoint.count) {
		strv_append(argv, &manifest->entrypoint);
	} else {
		strv_append(argv, &image->entrypoint);
		strv_append(argv, &image->command);
	}
	for (size_t i = 0; !argv->count && i < manifest->tool_count; i++)
		if (tool_is_callable(&manifest->tools[i]))
			return error_set(
				err, -EINVAL,
				"%s has no entrypoint to answer %s; set \"entrypoint\" in the "
				"manifest to \"builtin\" or to a command",
				manifest->image, manifest->tools[i].name);
	*out = (struct sandbox){ .engine = engine,
				 .image = image,
				 .limits = manifest->limits,
				 .argv = argv,
				 .cwd = image->has_workdir ? NULL : WORK_PATH,
				 .env = &manifest->env,
				 .builtin = manifest->builtin,
				 .preload = manifest->builtin || manifest->preload,
				 .guests = manifest->builtin };
	return 0;
}

void sandbox_fit_tool(struct sandbox *sandbox, const struct policy_input *tool)
{
	sandbox->writable = policy_input_writable(tool);
	for (const struct syscall *call = syscalls; call < syscalls + syscall_count; call++)
		sandbox->writes_proc |=
			call->ability == NAMESPACES &&
			access_list_find(&tool->allow, tool->tool, call, NAMESPACES);
}

void mounts_add(struct mounts *mounts, const char *source, const char *target, const char *options)
{
	*APPEND(mounts->items, mounts->count) =
		(struct mount){ xstrdup_or_null(source), xstrdup(target), xstrdup(options) };
}

static void add_storage(const struct sandbox *sandbox, const char *dir, struct mounts *out)
{
	const struct weakness *weakness = &sandbox->weakness;
	AUTO(free)
	char *tmp = xasprintf("rw,%s,%s,nodev,size=%" PRIu64 ",mode=1777",
			      weakness->tmp_exec ? "exec" : "noexec",
			      weakness->tmp_suid ? "suid" : "nosuid", sandbox->limits.tmp);
	AUTO(free) char *private_work = path_join(dir, "work");
	/* Programs may be run from there if they may be put in /work, and run from that. */
	AUTO(free)
	char *home = xasprintf("rw,%s,nosuid,nodev,size=%" PRIu64 ",mode=700,uid=%u,gid=%u",
			       sandbox->writable == WRITABLE_WORK ? "exec" : "noexec",
			       sandbox->limits.home, sandbox_uid(), sandbox_gid());
	if (sandbox->writable != WRITABLE_NOTHING) {
		mounts_add(out, NULL, "/tmp", tmp);
		mounts_add(out, NULL, SANDBOX_HOME, home);
	} else {
		TEXTS_EACH(path, TEXTS("/tmp", (SANDBOX_HOME), "/dev/shm", "/dev/mqueue"))
			mounts_add(out, NULL, path, EMPTY_AND_READ_ONLY);
	}
	/* Where /etc is covered, there is nothing to mount its files on. */
	bool has_etc = !text_equal(weakness->mount_target, "/etc") &&
		       !strv_contains(&sandbox->image->volumes, "/etc");
	TEXTS_EACH(name, has_etc && sandbox->image->etc ? machine_files : NULL) {
		AUTO(free)
		char *source = path_join(sandbox->image->etc, name),
		     *target = path_join("/etc", name);
		mounts_add(out, source, target, "ro");
	}
	mounts_add(out, sandbox->work ? sandbox->work->path : private_work, WORK_PATH,
		   sandbox->writable == WRITABLE_WORK ? "rw" : "ro");

	/* Left alone, each VOLUME would become unbounded, writable storage on the host. */
	STRV_EACH(volume, &sandbox->image->volumes)
		if (!text_equal(volume, "/tmp") && !text_equal(volume, WORK_PATH))
			mounts_add(out, NULL, volume, EMPTY_AND_READ_ONLY);
	if (weakness->mount_source)
		mounts_add(out, weakness->mount_source, weakness->mount_target, "ro");
}

int sandbox_mounts(const struct sandbox *sandbox, const char *dir, struct mounts *out,
		   struct error *err)
{
	if (!sandbox->command)
		add_storage(sandbox, dir, out);
	if (sandbox->guests || sandbox->is_call) {
		AUTO(free) char *guests = NULL;
		TRY(guests_dir(&guests, err));
		mounts_add(out, guests, GUEST_BIN, "ro");
	}
	if (sandbox->channel || sandbox->is_call) {
		AUTO(free) char *io = path_join(dir, "io");
		mounts_add(out, io, GUEST_IO, "ro");
	}
	return 0;
}

void mounts_free(struct mounts *mounts)
{
	for (size_t i = 0; i < mounts->count; i++) {
		free(mounts->items[i].source);
		free(mounts->items[i].target);
		free(mounts->items[i].options);
	}
	free(mounts->items);
	*mounts = (struct mounts){};
}
