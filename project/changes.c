#include "project/changes.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/seccomp/diff.h"

/* The sighting behind a difference: of that very argument if there is one. */
static const struct sighting *evidence(const struct usage *usage, struct sighting *like)
{
	const struct sighting *same = usage ? usage_find(usage, like) : NULL;
	return same ? same : usage_find_call(usage, like->row);
}

static void add_call(struct json_object *list, const struct sighting *like,
		     const struct sighting *seen, const char *origin)
{
	AUTO(free) char *name = sighting_name(like);
	JSON_EACH(known, list)
		if (text_equal(json_get_text(known, "syscall"), name))
			return;
	struct json_object *entry =
		json_push(list, seen ? sighting_to_json(seen) : json_object_new_object());
	json_set_text(entry, "syscall", name);
	json_set_text(entry, "origin", origin);
	if (like->row)
		json_set_text(entry, "ability", abilities[like->row->ability].name);
}

static int add_differences(struct json_object *tool, const struct filter *before,
			   const struct filter *after, const struct policy *policy,
			   const struct usage *usages[2], struct error *err)
{
	AUTO(differences_free) struct differences differences = { 0 };
	TRY(filter_diff(before, after, &differences, err));
	for (size_t i = 0; i < differences.count; i++) {
		const struct difference *difference = &differences.items[i];
		struct sighting like = { difference->example, .verdict = SECCOMP_RET_ALLOW };
		sighting_identify(&like);
		if (difference->change == CHANGE_WIDER && like.row)
			add_call(json_get(tool, "gained"), &like, evidence(usages[1], &like),
				 origin_name(policy->origins[syscall_row(like.row)]));
		else if (difference->change == CHANGE_NARROWER && like.row)
			add_call(json_get(tool, "lost"), &like, evidence(usages[0], &like), "none");
	}

	for (size_t i = 0; usages[0] && i < usages[1]->count; i++) {
		const struct sighting *seen = &usages[1]->items[i];
		if (seen->row && !sighting_denied(seen) && !usage_find_call(usages[0], seen->row) &&
		    explore_admits_name(before, seen->call.abi, seen->row->name))
			add_call(json_get(tool, "now_seen"), seen, seen, "observed");
	}
	return 0;
}

static bool is_current(const struct project *project, const char *tool)
{
	struct error ignored;
	AUTO(free) char *text = NULL;
	return project_read_profile(project, tool, &text, &ignored) == 0;
}

static int describe_tool(const struct project *project, const struct lock *previous,
			 const char *name, struct json_object *tool, struct error *err)
{
	struct engine_model model = { project->lock->abi };
	AUTO(policy_free) struct policy policy = { 0 };
	TRY(project_policy(project, name, &policy, err));
	AUTO(profile_free) struct profile *profile = policy_profile(&policy);
	AUTO(filter_free) struct filter *before = NULL, *after = NULL;
	TRY(filter_compile(profile, &model, &after, err));

	json_set_text(tool, "name", name);
	json_set_int(tool, "size", (int64_t)explore_size(after));
	json_set_bool(tool, "changed", !is_current(project, name));
	json_set_array(tool, "gained");
	json_set_array(tool, "lost");
	json_set_array(tool, "now_seen");

	/* A profile that is missing or cannot be read is simply new. */
	AUTO(free) char *path = project_profile_path(project, name);
	if (filter_load(path, &model, &before, err) < 0)
		return 0;
	json_set_int(tool, "previous_size", (int64_t)explore_size(before));
	const struct usage *usages[] = { lock_usage(previous, name),
					 lock_usage(project->lock, name) };
	return add_differences(tool, before, after, &policy, usages, err);
}

int changes_describe(const struct project *project, const struct lock *previous,
		     struct json_object **out, bool *changed, struct error *err)
{
	AUTO(json_object_put) struct json_object *tools = json_object_new_array();
	*changed = !is_current(project, NULL);
	for (size_t i = 0; i < project->manifest->tool_count; i++) {
		struct json_object *tool = json_push(tools, json_object_new_object());
		TRY(describe_tool(project, previous, project->manifest->tools[i].name, tool, err));
		*changed |= json_object_get_boolean(json_get(tool, "changed"));
	}
	*out = MOVE(tools);
	return 0;
}
