#include "project/changes.h"

#include "base/alloc.h"
#include "profile/seccomp/diff.h"

/* The sighting behind a difference: of that very argument if there is one. */
static const struct sighting *evidence(const struct usage *usage, struct sighting *like)
{
	const struct sighting *same = usage ? usage_find(usage, like) : NULL;
	return same ? same : usage_find_call(usage, like->row);
}

static struct call_change change_of(enum call_change_kind kind, enum origin origin,
				    const struct locked_tool *tool, struct sighting *like)
{
	struct call_change change = { kind, like->row, origin };
	const struct usage *reach = tool && tool->reach ? &tool->reach->calls : NULL;
	/* A new value of a call that cases make is not theirs. */
	change.reached = reach && !usage_find(&tool->usage, like) ? usage_find(reach, like) : NULL;
	change.seen = tool && !change.reached ? evidence(&tool->usage, like) : NULL;
	if (!change.seen && !change.reached)
		change.reached = usage_find_call(reach, like->row);
	return change;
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
			   const struct locked_tool *old, const struct locked_tool *now,
			   struct error *err)
{
	AUTO(differences_free) struct differences differences = {};
	if (before != after)
		TRY(filter_diff(before, after, &differences, err));
	for (size_t i = 0; i < differences.count; i++) {
		const struct difference *difference = &differences.items[i];
		struct sighting like = { difference->example, .verdict = SECCOMP_RET_ALLOW };
		sighting_identify(&like);
		if (difference->change == CHANGE_WIDER && like.row)
			add_call(tool,
				 change_of(CALL_GAINED, policy->origins[syscall_row(like.row)], now,
					   &like));
		else if (difference->change == CHANGE_NARROWER && like.row)
			add_call(tool, change_of(CALL_LOST, ORIGIN_NONE, old, &like));
	}

	for (size_t i = 0; old && i < now->usage.count; i++) {
		const struct sighting *seen = &now->usage.items[i];
		if (seen->row && !sighting_denied(seen) &&
		    !usage_find_call(&old->usage, seen->row) &&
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
	AUTO(policy_free) struct policy policy = {};
	AUTO(filter_free) struct filter *before = NULL, *after = NULL;
	TRY(project_policy(project, name, &policy, err));
	TRY(policy_compile(&policy, &after, err));
	tool->size = explore_size(after);
	tool->changed = !is_current(project, name);

	/* A profile that is missing or cannot be read is simply new. */
	AUTO(free) char *path = project_profile_path(project, name);
	tool->is_new = tool->changed &&
		       filter_load(path, &(struct engine_model){ policy.abi }, &before, err) < 0;
	if (tool->is_new)
		return 0;
	tool->previous_size = before ? explore_size(before) : tool->size;
	return add_differences(tool, before ? before : after, after, &policy,
			       lock_tool(previous, name), lock_tool(project->lock, name), err);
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
	AUTO(policy_free) struct policy all = {};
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
	*changes = (struct changes){};
}
