#include "sandbox/guests.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/file.h"
#include "base/scratch.h"
#include "base/tree.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define EMBED(name)                                                             \
	__asm__(".pushsection .rodata\n"                                        \
		"guest_" #name ": .incbin \"" GUESTS_DIR "/" #name "\"\n"       \
		"guest_" #name "_end:\n"                                        \
		".popsection");                                                 \
	extern const char guest_##name[] __attribute__((visibility("hidden"))), \
		guest_##name##_end[] __attribute__((visibility("hidden")))

EMBED(entrypoint);
EMBED(tracer);
EMBED(probe);
EMBED(launcher);

static const char hosts[] = "127.0.0.1\tlocalhost\n::1\tlocalhost\n";

static const struct {
	const char *name, *start, *end;
} guests[] = {
	{ "entrypoint", guest_entrypoint, guest_entrypoint_end },
	{ "tracer", guest_tracer, guest_tracer_end },
	{ "probe", guest_probe, guest_probe_end },
	{ "launcher", guest_launcher, guest_launcher_end },
	{ "hosts", hosts, hosts + sizeof(hosts) - 1 },
};

static int fill(const char *dir, struct error *err)
{
	if (mkdir(dir, 0755) < 0 || chmod(dir, 0755) < 0)
		return error_errno(err, "cannot create %s", dir);
	for (size_t i = 0; i < COUNT(guests); i++) {
		AUTO(free) char *path = path_join(dir, guests[i].name);
		TRY(file_replace(path, guests[i].start, (size_t)(guests[i].end - guests[i].start),
				 err));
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
