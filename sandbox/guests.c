#include "sandbox/guests.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/file.h"
#include "base/scratch.h"
#include "base/tree.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-string-literal-with-embedded-nul): these are programs */
static const unsigned char entrypoint[] = {
#embed "entrypoint"
};
static const unsigned char tracer[] = {
#embed "tracer"
};
static const unsigned char probe[] = {
#embed "probe"
};
static const unsigned char launcher[] = {
#embed "launcher"
};
/* NOLINTEND(bugprone-string-literal-with-embedded-nul) */

static const struct {
	const char *name;
	const void *bytes;
	size_t size;
} guests[] = {
	{ "entrypoint", entrypoint, sizeof(entrypoint) },
	{ "tracer", tracer, sizeof(tracer) },
	{ "probe", probe, sizeof(probe) },
	{ "launcher", launcher, sizeof(launcher) },
};

static int fill(const char *dir, struct error *err)
{
	if (mkdir(dir, 0755) < 0 || chmod(dir, 0755) < 0)
		return error_errno(err, "cannot create %s", dir);
	for (size_t i = 0; i < COUNT(guests); i++) {
		AUTO(free) char *path = path_join(dir, guests[i].name);
		TRY(file_replace(path, guests[i].bytes, guests[i].size, err));
		if (chmod(path, 0555) < 0)
			return error_errno(err, "%s", path);
	}
	return 0;
}

int guests_dir(char **out, struct error *err)
{
	AUTO(free) char *dir = NULL;
	TRY(cache_entry("guests", GUESTS_DIGEST, &dir, err));
	if (access(dir, F_OK) < 0) {
		AUTO(scratch_remove) char *draft = xasprintf("%s.%08x", dir, arc4random());
		TRY(fill(draft, err));
		/* Losing the race to another snug is fine: its copy is the same. */
		if (rename(draft, dir) < 0 && access(dir, F_OK) < 0)
			return error_errno(err, "cannot create %s", dir);
	}
	*out = MOVE(dir);
	return 0;
}
