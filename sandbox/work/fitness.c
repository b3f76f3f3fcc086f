#include "sandbox/work/fitness.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"

#include <pwd.h>
#include <stdio.h>

#define DOT_FOLDER "a dot folder, where keys and settings live"

static bool is_within(const char *path, const char *dir)
{
	const char *rest = path && dir ? text_after(path, dir) : NULL;
	return rest && (!*rest || *rest == '/');
}

static bool is_system(const char *path)
{
	const char *const *trees =
		TEXTS("/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/libx32",
		      "/nix", "/proc", "/run", "/sbin", "/snap", "/sys", "/usr", "/var/backups",
		      "/var/log", "/var/mail", "/var/run", "/var/spool", "/var/lib/apt",
		      "/var/lib/containerd", "/var/lib/containers", "/var/lib/docker",
		      "/var/lib/dpkg", "/var/lib/kubelet", "/var/lib/rpm", "/var/lib/systemd");
	if (text_after(path, "/dev/shm/") ||
	    (text_after(path, "/run/user/") && strchr(path + strlen("/run/user/"), '/')))
		return false;
	TEXTS_EACH(tree, trees)
		if (is_within(path, tree))
			return true;
	return texts_contain(TEXTS("/", "/home", "/media", "/mnt", "/opt", "/srv", "/tmp", "/var",
				   "/var/cache", "/var/lib", "/var/tmp"),
			     path);
}

static bool is_home(const char *path)
{
	const char *user = text_after(path, "/home/"), *own = getenv("HOME");
	AUTO(free) char *real = own ? realpath(own, NULL) : NULL;
	bool found = text_equal(path, "/root") || (user && !strchr(user, '/')) ||
		     is_within(own, path) || is_within(real, path);
	/* Only the local file: a directory service could take seconds to list. */
	FILE *accounts = fopen("/etc/passwd", "re");
	for (const struct passwd *each; accounts && !found && (each = fgetpwent(accounts));)
		found = each->pw_uid >= 1000 && is_within(each->pw_dir, path);
	if (accounts)
		fclose(accounts);
	return found;
}

/* Programs keep their sessions beneath dot folders too, as in ~/.local/state/agent/1. */
static bool holds_settings(const char *path)
{
	AUTO(free) char *closed = xasprintf("%s/", path);
	TEXTS_EACH(part, TEXTS("/.ssh/", "/.gnupg/", "/.aws/", "/.azure/", "/.kube/", "/.docker/",
			       "/.config/", "/.git/", "/.pki/", "/.mozilla/", "/.password-store/",
			       "/.local/bin/", "/.local/lib/", "/.local/share/keyrings/",
			       "/.local/share/containers/", "/.local/share/systemd/"))
		if (strstr(closed, part))
			return true;
	const char *local = strstr(path, "/.local/");
	return *path_base(path) == '.' || (local && !strchr(local + strlen("/.local/"), '/'));
}

const char *workdir_objection(const char *path)
{
	if (is_system(path))
		return "a system folder";
	if (is_home(path))
		return "a home folder";
	return holds_settings(path) ? DOT_FOLDER : NULL;
}

const char *workdir_objection_in_use(const char *path)
{
	const char *objection = workdir_objection(path), *hidden = strstr(path, "/.");
	return objection || !hidden || text_after(hidden, "/.local/state/") ? objection
									    : DOT_FOLDER;
}

const char *workdir_conflict(const char *path, const char *project_dir)
{
	struct error ignored;
	AUTO(free) char *project = realpath(project_dir, NULL), *cache = NULL, *scratch = NULL;
	AUTO(free) char *profiles = project ? path_join(project, "seccomp") : NULL;
	if (is_within(project, path) || is_within(path, profiles))
		return "the project's folder, or holds its files, which a tool could then rewrite";
	if (cache_dir(".", &cache, &ignored) == 0 &&
	    (is_within(cache, path) || is_within(path, cache)))
		return "in snug's cache, or holds it";
	if (scratch_name(&scratch, &ignored) == 0 && is_within(scratch, path))
		return "the temporary folder, or holds it";
	return NULL;
}
