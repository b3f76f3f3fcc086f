#include "base/cache.h"

#include "base/alloc.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *setting(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static char *cache_root(void)
{
	if (setting("SNUG_CACHE"))
		return xstrdup(setting("SNUG_CACHE"));
	if (setting("XDG_CACHE_HOME"))
		return path_join(setting("XDG_CACHE_HOME"), "snug");
	if (geteuid() == 0)
		return xstrdup("/var/cache/snug");
	return path_join(setting("HOME") ? setting("HOME") : "/nonexistent", ".cache/snug");
}

int cache_dir(const char *name, char **out, struct error *err)
{
	AUTO(free) char *root = cache_root();
	AUTO(free) char *path = path_join(root, name);
	/* Private, since an unpacked image holds setuid programs and the guests are trusted. */
	int r = file_make_dirs(path, 0700, err);
	if (r < 0)
		return error_set(err, r, "%s; set SNUG_CACHE to a folder of your own", err->text);
	struct stat status;
	AUTO(free) char *real = realpath(path, NULL);
	if (!real || stat(real, &status) < 0)
		return error_errno(err, "%s", path);
	if (status.st_uid != geteuid())
		return error_set(
			err, -EPERM,
			"%s belongs to another user; set SNUG_CACHE to a folder of your own", path);
	*out = MOVE(real);
	return 0;
}

int cache_entry(const char *name, const char *key, char **out, struct error *err)
{
	AUTO(free) char *dir = NULL;
	TRY(cache_dir(name, &dir, err));
	*out = path_join(dir, digest_of(key, strlen(key)).hex);
	return 0;
}
