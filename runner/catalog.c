#include "runner/catalog.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

/* A writer moves the files into place one by one. */
#define SETTLE_US 20000
#define SETTLE_TRIES 25

static void take_stamp(const struct catalog *catalog, struct buf *out)
{
	out->length = 0;
	TEXTS_EACH(name, TEXTS(MANIFEST_NAME, LOCK_NAME, "seccomp")) {
		AUTO(free) char *path = path_join(catalog->dir, name);
		struct stat status = {};
		stat(path, &status);
		buf_printf(out, "%ju %jd %jd.%ld\n", (uintmax_t)status.st_ino,
			   (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec,
			   status.st_ctim.tv_nsec);
	}
}

/* What the cache holds for the image goes when the cache is deleted. */
static bool is_current(const struct catalog *catalog)
{
	const struct image *image = catalog->box.image;
	AUTO(buf_free) struct buf stamp = {};
	take_stamp(catalog, &stamp);
	return text_equal(stamp.data, catalog->stamp.data) &&
	       access(image->etc ? image->etc : image->handle, F_OK) == 0;
}

static void drop_tools(struct catalog *catalog)
{
	for (size_t i = 0; catalog->profiles && i < catalog->box.project->manifest->tool_count; i++)
		free(catalog->profiles[i]);
	free(MOVE(catalog->profiles));
	free(MOVE(catalog->socketless));
}

static int open_box(const struct catalog *catalog, struct project_sandbox *box, const char **kind,
		    struct error *err)
{
	*kind = "project";
	TRY(project_open(catalog->dir, NEED_LOCK, &box->project, err));
	const char *engine = box->project->manifest->engine;
	if (box->engine && engine && !catalog->choice.name &&
	    !text_equal(engine, box->engine->name))
		return error_set(err, -ESTALE,
				 MANIFEST_NAME " now names another engine; start the server again");
	*kind = "image";
	TRY(project_sandbox_open_engine(box, catalog->choice, false, err));
	catalog->choice.feedback.progress(NULL, 0, 0);
	return project_sandbox_check_image(box, err);
}

static int load(struct catalog *catalog, const char **kind, struct error *err)
{
	take_stamp(catalog, &catalog->stamp);
	AUTO(project_sandbox_close) struct project_sandbox box = { .engine = catalog->box.engine };
	int r = open_box(catalog, &box, kind, err);
	catalog->box.engine = MOVE(box.engine);
	TRY(r);

	drop_tools(catalog);
	struct project_sandbox old = catalog->box;
	catalog->box = box;
	catalog->box.engine = MOVE(old.engine);
	catalog->box.sandbox.argv = &catalog->box.entrypoint;
	box = old;
	catalog->profiles = xcalloc(catalog->box.project->manifest->tool_count, sizeof(char *));
	catalog->socketless = xcalloc(catalog->box.project->manifest->tool_count, sizeof(bool));
	catalog->edition++;
	return 0;
}

static bool is_socketless(const struct project *project, const char *tool)
{
	struct error ignored;
	AUTO(policy_free) struct policy policy = {};
	bool none = project_policy(project, tool, &policy, &ignored) == 0;
	TEXTS_EACH(name, TEXTS("socket", "socketpair", "socketcall", "io_uring_setup"))
		none &= policy.origins[syscall_row(syscall_find(name))] == ORIGIN_NONE;
	return none;
}

int catalog_find(struct catalog *catalog, const char *name, struct error *err)
{
	const struct project *project = catalog->box.project;
	const struct tool *tool;
	TRY(manifest_callable(project->manifest, name, &tool, err));
	int index = (int)(tool - project->manifest->tools);
	AUTO(free) char *profile = NULL;
	if (!catalog->profiles[index]) {
		TRY(tool_check_parameters(tool, err));
		TRY(project_read_profile(project, name, &profile, err));
		catalog->socketless[index] = is_socketless(project, name);
		catalog->profiles[index] = MOVE(profile);
	}
	return index;
}

/* Gives the last failure, having tried them all. */
static int read_profiles(struct catalog *catalog, struct error *err)
{
	const struct manifest *manifest = catalog->box.project->manifest;
	int r = 0;
	for (size_t i = manifest->tool_count; i-- > 0;)
		if (tool_is_callable(&manifest->tools[i]) &&
		    catalog_find(catalog, manifest->tools[i].name, err) < 0)
			r = -ESTALE;
	malloc_trim(0);
	return r;
}

int catalog_open(const char *dir, struct engine_choice choice, struct catalog *out,
		 struct error *err)
{
	const char *kind;
	*out = (struct catalog){ .dir = dir, .choice = choice };
	TRY(load(out, &kind, err));
	return read_profiles(out, err);
}

int catalog_refresh(struct catalog *catalog, const char **kind, struct error *err)
{
	int r = 0;
	for (int i = 0; catalog->dir && i < SETTLE_TRIES && !is_current(catalog); i++) {
		r = load(catalog, kind, err);
		/* One tool's stale profile is that tool's failure, and not the others'. */
		if (r < 0 || read_profiles(catalog, err) < 0)
			usleep(SETTLE_US);
		if (r < 0 && i > 0)
			break;
	}
	if (r < 0)
		buf_free(&catalog->stamp);
	return r;
}

void catalog_close(struct catalog *catalog)
{
	drop_tools(catalog);
	project_sandbox_close(&catalog->box);
	buf_free(&catalog->stamp);
}
