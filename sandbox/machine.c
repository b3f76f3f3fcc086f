#include "sandbox/machine.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/tree.h"
#include "sandbox/container.h"
#include "sandbox/engines/driver.h"

#include <stdio.h>
#include <unistd.h>

#define FILE_LIMIT (16 * MIB)
/* Raise it when the files' content changes. */
#define FILES_VERSION 1

const char *const machine_files[] = { "passwd", "group", "hosts", "hostname", "resolv.conf", NULL };

/* The image's other accounts stay. One with our id comes after ours, since the first one counts. */
static void add_accounts(struct buf *out, const char *own, unsigned id, const char *original)
{
	AUTO(strv_free) struct strv lines = {};
	AUTO(free) char *field = xasprintf(":%u:", id);
	strv_split(&lines, original, "\n");
	STRV_EACH(line, &lines) {
		if (text_after(line, SANDBOX_USER ":"))
			continue;
		if (own && strstr(line, field))
			buf_puts(out, MOVE(own));
		buf_printf(out, "%s\n", line);
	}
	buf_puts(out, own ? own : "");
}

/* Given its own result as `original`, it gives the same again. */
static void compose(const char *name, const char *original, struct buf *out)
{
	AUTO(free)
	char *user = xasprintf(SANDBOX_USER ":x:%u:%u:" SANDBOX_USER ":" SANDBOX_HOME ":/bin/sh\n",
			       sandbox_uid(), sandbox_gid());
	AUTO(free) char *group = xasprintf(SANDBOX_USER ":x:%u:\n", sandbox_gid());
	if (text_equal(name, "passwd"))
		add_accounts(out, user, sandbox_uid(), original);
	else if (text_equal(name, "group"))
		add_accounts(out, group, sandbox_gid(), original);
	else if (text_equal(name, "hosts"))
		buf_puts(out,
			 "127.0.0.1\tlocalhost\n::1\tlocalhost\n127.0.1.1\t" SANDBOX_HOSTNAME "\n");
	else if (text_equal(name, "hostname"))
		buf_puts(out, SANDBOX_HOSTNAME "\n");
	else
		buf_puts(out, "# There is no network.\n");
}

/* Brings `root`/etc up to date. Links in it are followed as a container would, and then replaced.
 */
static int furnish(const char *root, struct error *err)
{
	AUTO(fd_close) int top = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (top < 0 || (mkdirat(top, "etc", 0755) == 0 && fchmodat(top, "etc", 0755, 0) < 0))
		return error_errno(err, "%s/etc", root);
	AUTO(fd_close) int etc = tree_open_in_root(top, "etc", O_RDONLY | O_DIRECTORY);
	if (etc < 0)
		return error_errno(err, "%s/etc", root);
	TEXTS_EACH(name, machine_files) {
		AUTO(buf_free) struct buf original = {}, wanted = {};
		AUTO(free) char *inside = path_join("etc", name);
		AUTO(fd_close) int fd = tree_open_in_root(top, inside, O_RDONLY | O_NONBLOCK);
		if (fd >= 0 && fd_read_all(fd, FILE_LIMIT, &original) < 0)
			return error_set(err, -EINVAL, "the image's /%s is no file of up to 16m",
					 inside);
		compose(name, buf_text(&original), &wanted);
		if (text_equal(original.data, wanted.data))
			continue;
		AUTO(free) char *path = xasprintf("/proc/self/fd/%d/%s", etc, name);
		AUTO(free) char *draft = xasprintf("%s.%08x", path, arc4random());
		if (file_replace(draft, wanted.data, wanted.length, err) < 0 ||
		    chmod(draft, 0644) < 0 || rename(draft, path) < 0) {
			int r = error_errno(err, "cannot write %s/%s", root, inside);
			unlink(draft);
			return r;
		}
	}
	return 0;
}

static int copy_accounts(const struct sandbox *sandbox, const char *root, struct error *err)
{
	AUTO(strv_free) struct strv argv = {};
	strv_add(&argv, GUEST_BIN "/probe");
	struct sandbox idle = *sandbox;
	idle.argv = &argv;
	idle.guests = true;
	AUTO(container_release) struct container *container = NULL;
	AUTO(free) char *etc = path_join(root, "etc");
	TRY(container_create_idle(&idle, &container, err));
	TRY(file_make_dirs(etc, 0700, err));
	TEXTS_EACH(path, TEXTS("/etc/passwd", "/etc/group"))
		TRY(idle.engine->driver->copy_out(idle.engine, container->id, path, etc, err));
	return 0;
}

int machine_prepare(const struct sandbox *sandbox, struct image *image, struct error *err)
{
	if (!sandbox->engine->driver->copy_out)
		return furnish(image->handle, err);

	AUTO(free) char *root = NULL;
	AUTO(free)
	char *key = xasprintf("%s %u %u %d", image->identity, sandbox_uid(), sandbox_gid(),
			      FILES_VERSION);
	TRY(cache_entry("guests", key, &root, err));
	if (access(root, F_OK) < 0) {
		AUTO(scratch_remove) char *draft = xasprintf("%s.%08x", root, arc4random());
		TRY(copy_accounts(sandbox, draft, err));
		TRY(furnish(draft, err));
		if (rename(draft, root) < 0 && access(root, F_OK) < 0)
			return error_errno(err, "cannot create %s", root);
	}
	image->etc = path_join(root, "etc");
	return 0;
}

void machine_environment(const struct sandbox *sandbox, struct strv *out)
{
	AUTO(strv_free) struct strv fixed = {}, defaults = {};
	strv_add(&fixed, "HOME=" SANDBOX_HOME, "USER=" SANDBOX_USER, "LOGNAME=" SANDBOX_USER);
	strv_addf(&fixed, "SNUG_TIMEOUT=%g", sandbox->limits.timeout);
	/* Without these, git will not commit, and `go run` builds where nothing may be run. */
	strv_add(&defaults, "EMAIL=" SANDBOX_USER "@" SANDBOX_HOSTNAME ".invalid",
		 "GOTMPDIR=" SANDBOX_HOME);
	/* A thread for each of a large host's CPUs would use up the limit on processes. */
	TEXTS_EACH(name, TEXTS("GOMAXPROCS", "OMP_NUM_THREADS"))
		strv_addf(&defaults, "%s=%d", name, (int)(sandbox->limits.cpus + 0.999));
	strv_add(&defaults, "HOSTNAME=" SANDBOX_HOSTNAME,
		 "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");

	if (sandbox->env)
		strv_append(out, sandbox->env);
	STRV_EACH(setting, &defaults)
		if (!settings_find(&sandbox->image->env, setting))
			strv_add(&fixed, setting);
	STRV_EACH(setting, &fixed)
		if (!settings_find(out, setting))
			strv_add(out, setting);
}
