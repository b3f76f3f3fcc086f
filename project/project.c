#include "project/project.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/deny.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

static int read_manifest(struct project *project, struct error *err)
{
	AUTO(free) char *path = path_join(project->dir, MANIFEST_NAME);
	AUTO(buf_free) struct buf text = {};
	int r = file_read(path, MANIFEST_SIZE_LIMIT, &text, err);
	if (r == -ENOENT)
		return error_set(err, r, "there is no %s; start one with `snug init IMAGE`", path);
	TRY(r);
	r = manifest_parse(buf_text(&text), text.length, &project->manifest, err);
	return r < 0 ? error_wrap(err, r, "%s", path) : 0;
}

static int read_lock(struct project *project, bool needed, struct error *err)
{
	AUTO(free) char *path = path_join(project->dir, LOCK_NAME);
	AUTO(buf_free) struct buf text = {};
	int r = file_read(path, LOCK_SIZE_LIMIT, &text, err);
	if (r == -ENOENT)
		return needed ? error_set(err, r, "there is no %s; run `snug record`", path) : 0;
	TRY(r);
	r = lock_parse(buf_text(&text), text.length, &project->lock, err);
	if (r == -EINVAL)
		return error_set(err, r, "%s: %s; restore it, or delete it and run `snug record`",
				 path, err->text);
	return r < 0 ? error_wrap(err, r, "%s", path) : 0;
}

int project_open(const char *dir, unsigned needs, struct project **out, struct error *err)
{
	AUTO(project_free) struct project *project = xcalloc(1, sizeof(*project));
	project->dir = xstrdup(dir);
	project->held = needs & NEED_WRITE ? open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (project->held >= 0 && flock(project->held, LOCK_EX | LOCK_NB) < 0 &&
	    errno == EWOULDBLOCK)
		return error_set(err, -EBUSY,
				 "another snug is writing in %s; try again when it is done",
				 text_equal(dir, ".") ? "this folder" : dir);
	TRY(read_manifest(project, err));
	TRY(read_lock(project, needs & NEED_LOCK, err));
	*out = MOVE(project);
	return 0;
}

void project_free(struct project *project)
{
	if (!project)
		return;
	fd_close(&project->held);
	manifest_free(project->manifest);
	lock_free(project->lock);
	free(project->dir);
	free(project);
}

struct policy_input project_policy_input(const struct project *project, const char *tool)
{
	const struct lock *lock = project->lock;
	const struct locked_tool *locked = lock_tool(lock, tool);
	const struct tool *written = manifest_find_tool(project->manifest, tool);
	enum breadth breadth = locked && locked->starts_programs ? BREADTH_OPEN : BREADTH_SHOWN;
	return (struct policy_input){
		.abi = lock ? lock->abi : ABI_NATIVE,
		.exact = lock && lock->exact,
		/* An exact profile is for the sandbox alone, which has no-new-privileges. */
		.start = lock && lock->exact ? 0 : START_BARE,
		.tool = tool,
		.usage = locked ? &locked->usage : NULL,
		.allow = project->manifest->allow,
		.deny = project->manifest->deny,
		.breadth = written && written->programs.count ? BREADTH_REACH : breadth,
		.reach = locked ? locked->reach : NULL,
	};
}

/* The lock holds the reach of the very list that was recorded. */
static bool has_other_programs(const struct tool *tool, const struct locked_tool *locked)
{
	bool other = false;
	STRV_EACH(name, &tool->programs)
		other |= !strv_contains(&locked->programs, name);
	STRV_EACH(name, &locked->programs)
		other |= !strv_contains(&tool->programs, name);
	return other && locked->reach;
}

int project_policy(const struct project *project, const char *tool, struct policy *out,
		   struct error *err)
{
	for (size_t i = 0; i < project->manifest->tool_count; i++) {
		const char *name = project->manifest->tools[i].name;
		if (tool && !text_equal(name, tool))
			continue;
		struct policy_input input = project_policy_input(project, name);
		if (!input.usage)
			return error_set(err, -ENOENT,
					 "%s is not in " LOCK_NAME "; run `snug record`", name);
		if (has_other_programs(&project->manifest->tools[i],
				       lock_tool(project->lock, name)))
			return error_set(err, -ESTALE,
					 "the programs of %s differ from those in " LOCK_NAME
					 "; run `snug record`",
					 name);
		policy_add(out, &input);
	}
	return 0;
}

int project_check_deny(const struct project *project, const char *tool, struct error *err)
{
	for (size_t i = 0; i < project->manifest->tool_count; i++) {
		struct policy_input input =
			project_policy_input(project, project->manifest->tools[i].name);
		if ((!tool || text_equal(tool, input.tool)) && deny_check(&input, true, err) < 0)
			return error_wrap(err, -EINVAL, MANIFEST_NAME ": deny, for %s", input.tool);
	}
	return 0;
}

int project_generate_profile(const struct project *project, const char *tool, char **out,
			     struct error *err)
{
	TRY(project_check_deny(project, tool, err));
	AUTO(policy_free) struct policy policy = {};
	TRY(project_policy(project, tool, &policy, err));
	*out = policy_text(&policy);
	return 0;
}

char *project_profile_path(const struct project *project, const char *tool)
{
	AUTO(free) char *name = tool ? xasprintf("seccomp/%s.json", tool) : xstrdup("seccomp.json");
	return path_join(project->dir, name);
}

/* A checkout or a formatter may have changed line endings and spacing. */
static bool same_json(const char *a, const char *b)
{
	struct error ignored;
	AUTO(json_object_put) struct json_object *left = NULL, *right = NULL;
	return text_equal(a, b) || (json_parse(a, strlen(a), JSON_STRICT, &left, &ignored) == 0 &&
				    json_parse(b, strlen(b), JSON_STRICT, &right, &ignored) == 0 &&
				    json_object_equal(left, right));
}

int project_read_profile(const struct project *project, const char *tool, char **text,
			 struct error *err)
{
	AUTO(free) char *path = project_profile_path(project, tool);
	AUTO(buf_free) struct buf found = {};
	int r = file_read(path, PROFILE_SIZE_LIMIT, &found, err);
	if (r == -ENOENT)
		return error_set(err, r, "%s is missing; run `snug generate`", path);
	TRY(r);
	*text = buf_take(&found);

	AUTO(free) char *expected = NULL;
	TRY(project_generate_profile(project, tool, &expected, err));
	if (same_json(*text, expected))
		return 0;
	AUTO(profile_free) struct profile *profile = NULL;
	if (profile_parse(*text, strlen(*text), &ENGINE_MODEL_NATIVE, &profile, err) < 0)
		return error_set(err, -ESTALE, "%s: %s; run `snug generate`", path, err->text);
	if (project->lock->lacks_reach)
		return error_set(
			err, -ESTALE,
			"%s is not what this snug generates from a lock of format 1; run `snug "
			"record`, or `snug generate` for wider profiles without the image",
			path);
	return error_set(err, -ESTALE,
			 "%s differs from what " LOCK_NAME " and " MANIFEST_NAME
			 " generate, so one of them was edited; run `snug generate`",
			 path);
}

int project_check_image(const struct project *project, const char *identity,
			const struct strv *layers, struct error *err)
{
	const struct lock *lock = project->lock;
	if (text_equal(lock->identity, identity))
		return 0;
	AUTO(free) char *before = strv_join(&lock->layers, " ");
	AUTO(free) char *now = strv_join(layers, " ");
	return error_set(err, -ESTALE,
			 "the image %s has moved: its %s from " LOCK_NAME
			 " (%.19s, now %.19s); run `snug record`",
			 project->manifest->image,
			 text_equal(before, now) ? "execution config differs" : "layers differ",
			 lock->identity, identity);
}
