#include "base/scratch.h"

#include "base/alloc.h"
#include "base/tree.h"

int scratch_name(char **out, struct error *err)
{
	const char *parent = getenv("TMPDIR");
	parent = parent && *parent ? parent : "/tmp";
	AUTO(free) char *real = realpath(parent, NULL);
	if (!real)
		return error_errno(err, "the temporary folder %s", parent);
	*out = xasprintf("%s/snug-%08x%08x", real, arc4random(), arc4random());
	return 0;
}

int scratch_create(char **out, struct error *err)
{
	AUTO(free) char *path = NULL;
	TRY(scratch_name(&path, err));
	if (mkdir(path, 0700) < 0)
		return error_errno(err, "cannot create %s", path);
	*out = MOVE(path);
	return 0;
}

void scratch_remove(char *path)
{
	if (path)
		tree_remove(path);
	free(path);
}
