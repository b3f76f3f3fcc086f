#include "project/changes.h"

#include "base/alloc.h"
#include "profile/seccomp/diff.h"

/* The sighting behind a difference: of that very argument if there is one. */
static const struct sighting *evidence(const struct usage *usage, struct sighting *like)
{
	const struct sighting *same = usage ? usage_find(usage, like) : NULL;
	return same ? same : usage_find_call(usage, like->row);
}

static void add_call(struct tool_change *tool, struct call_change change)
{
	for (size_t i = 0; i < tool->call_count; i++)
		if (tool->calls[i].kind == change.kind && tool->calls[i].call == change.call)
			return;
	size_t at = tool->call_count;
	(void)APPEND(tool->calls, tool->call_count);
	for (; at && tool->calls[at - 1].kind > change.kind; at--)
		tool->calls[at] = tool->calls[at - 1];
	tool->calls[at] = change;
}

static int add_differences(struct tool_change *tool, const struct filter *before,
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
			add_call(tool, (struct call_change){ CALL_GAINED, like.row,
							     policy->origins[syscall_row(like.row)],
							     evidence(usages[1], &like) });
		else if (difference->change == CHANGE_NARROWER && like.row)
			add_call(tool, (struct call_change){ CALL_LOST, like.row, ORIGIN_NONE,
							     evidence(usages[0], &like) });
	}

	for (size_t i = 0; usages[0] && i < usages[1]->count; i++) {
		const struct sighting *seen = &usages[1]->items[i];
		if (seen->row && !sighting_denied(seen) && !usage_find_call(usages[0], seen->row) &&
		    explore_admits_name(before, seen->call.abi, seen->row->name))
			add_call(tool, (struct call_change){ CALL_NOW_SEEN, seen->row,
							     ORIGIN_OBSERVED, seen });
	}
	return 0;
}

static bool is_current(const struct project *project, const char *tool)
{
	struct error ignored;
	AUTO(free) char *text = NULL;
	return project_read_profile(project, tool, &text, &ignored) == 0;
}

static int compare_tool(const struct project *project, const struct lock *previous,
			const char *name, struct tool_change *tool, struct error *err)
{
	AUTO(policy_free) struct policy policy = { 0 };
	AUTO(filter_free) struct filter *before = NULL, *after = NULL;
	TRY(project_policy(project, name, &policy, err));
	TRY(policy_compile(&policy, &after, err));
	tool->size = explore_size(after);
	tool->changed = !is_current(project, name);

	/* A profile that is missing or cannot be read is simply new. */
	AUTO(free) char *path = project_profile_path(project, name);
	tool->is_new = filter_load(path, &(struct engine_model){ policy.abi }, &before, err) < 0;
	if (tool->is_new)
		return 0;
	tool->previous_size = explore_size(before);
	const struct usage *usages[] = { lock_usage(previous, name),
					 lock_usage(project->lock, name) };
	return add_differences(tool, before, after, &policy, usages, err);
}

int changes_find(const struct project *project, const struct lock *previous, struct changes *out,
		 struct error *err)
{
	out->changed = !is_current(project, NULL);
	for (size_t i = 0; i < project->manifest->tool_count; i++) {
		struct tool_change *tool = APPEND(out->tools, out->tool_count);
		TRY(compare_tool(project, previous, project->manifest->tools[i].name, tool, err));
		out->changed |= tool->changed;
	}
	AUTO(policy_free) struct policy all = { 0 };
	AUTO(filter_free) struct filter *filter = NULL;
	TRY(project_policy(project, NULL, &all, err));
	TRY(policy_compile(&all, &filter, err));
	out->size = explore_size(filter);
	return 0;
}

void changes_free(struct changes *changes)
{
	for (size_t i = 0; i < changes->tool_count; i++)
		free(changes->tools[i].calls);
	free(changes->tools);
	*changes = (struct changes){ 0 };
}
