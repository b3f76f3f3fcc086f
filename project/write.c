#include "project/write.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/json_edit.h"
#include "base/text.h"

#include <unistd.h>

struct pending {
	struct staged_file *files;
	size_t count;
	struct strv paths;
};

static void pending_free(struct pending *pending)
{
	for (size_t i = 0; i < pending->count; i++)
		file_discard(&pending->files[i]);
	free(pending->files);
	strv_free(&pending->paths);
}
AUTO_VALUE(struct pending, pending_free)

static int stage(struct pending *pending, const char *path, const char *data, size_t length,
		 struct error *err)
{
	TRY(file_refuse_link(path, err));
	AUTO(buf_free) struct buf old = {};
	if (file_read(path, LOCK_SIZE_LIMIT, &old, err) == 0 && old.length == length &&
	    memcmp(buf_text(&old), data, length) == 0)
		return 0;
	strv_add(&pending->paths, path);
	return file_stage(path, data, length, APPEND(pending->files, pending->count), err);
}

static int stage_profiles(const struct project *project, struct pending *pending, struct error *err)
{
	/* Each staged file holds a descriptor. */
	fd_raise_limit();
	AUTO(free) char *folder = path_join(project->dir, "seccomp");
	TRY(file_refuse_link(folder, err));
	TRY(file_make_dirs(folder, 0777, err));
	file_sweep(project->dir, "@(" MANIFEST_NAME "|" LOCK_NAME "|seccomp.json)");
	file_sweep(folder, "*.json");

	const struct manifest *manifest = project->manifest;
	for (size_t i = 0; i <= manifest->tool_count; i++) {
		const char *tool = i ? manifest->tools[i - 1].name : NULL;
		AUTO(free) char *path = project_profile_path(project, tool), *text = NULL;
		TRY(project_generate_profile(project, tool, &text, err));
		TRY(stage(pending, path, text, strlen(text), err));
	}
	return 0;
}

static void remove_retired(const struct project *project, const struct lock *previous)
{
	for (size_t i = 0; previous && i < previous->tool_count; i++) {
		const char *name = previous->tools[i].name;
		AUTO(free) char *path = project_profile_path(project, name);
		if (!strchr(name, '/') && !manifest_find_tool(project->manifest, name))
			unlink(path);
	}
}

int project_write(const struct project *project, bool with_lock, const struct lock *previous,
		  struct strv *written, struct error *err)
{
	AUTO(pending_free) struct pending pending = {};
	TRY(stage_profiles(project, &pending, err));
	if (with_lock) {
		AUTO(free) char *path = path_join(project->dir, LOCK_NAME);
		AUTO(free) char *text = lock_to_text(project->lock);
		if (strlen(text) > LOCK_SIZE_LIMIT || json_check_size(text, strlen(text), err) < 0)
			return error_set(
				err, -EFBIG,
				"%s would pass the limit of 64m or %d values; split the project",
				path, JSON_VALUE_LIMIT);
		TRY(stage(&pending, path, text, strlen(text), err));
	}
	TRY(files_commit(pending.files, pending.count, err));
	remove_retired(project, previous);
	strv_append(written, &pending.paths);
	return 0;
}

int project_generate(const char *dir, struct strv *written, struct error *err)
{
	AUTO(project_free) struct project *project = NULL;
	TRY(project_open(dir, NEED_LOCK | NEED_WRITE, &project, err));
	return project_write(project, false, project->lock, written, err);
}

int project_add_allow(const struct project *project, const struct strv *entries, struct error *err)
{
	AUTO(free) char *path = path_join(project->dir, MANIFEST_NAME);
	AUTO(buf_free) struct buf text = {};
	TRY(file_read(path, MANIFEST_SIZE_LIMIT, &text, err));
	STRV_EACH(entry, entries) {
		struct buf edited = {};
		json_append_in_place(buf_text(&text), text.length, "allow", entry, &edited);
		buf_free(&text);
		text = edited;
	}
	AUTO(manifest_free) struct manifest *manifest = NULL;
	if (manifest_parse(buf_text(&text), text.length, &manifest, err) < 0)
		return error_wrap(err, -EINVAL,
				  "%s was left as it is, since it would become invalid", path);

	struct project edited = *project;
	edited.manifest = manifest;
	AUTO(pending_free) struct pending pending = {};
	if (edited.lock)
		TRY(stage_profiles(&edited, &pending, err));
	TRY(stage(&pending, path, text.data, text.length, err));
	return files_commit(pending.files, pending.count, err);
}
