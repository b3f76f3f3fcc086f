#include "auditor/why.h"

#include "base/alloc.h"
#include "base/text.h"

static int read_call(const struct strv *words, struct call *call, struct error *err)
{
	const char *name = words->items[0];
	const struct syscall *row;
	uint64_t number;
	if (text_to_u64(name, &number)) {
		call->number = (uint32_t)number | abis[call->abi].base;
	} else if (!abi_call_number(call->abi, name, &call->number)) {
		if (!syscall_exists(name))
			TRY(syscall_lookup(name, &row, err));
		row = syscall_find(name);
		return error_set(err, -EINVAL, "%s has no %s%s%s", abis[call->abi].name, name,
				 row && row->newer ? "; programs there use " : "",
				 row && row->newer ? row->newer : "");
	}
	for (size_t i = 1; i < words->count; i++)
		if (!text_to_u64(words->items[i], &call->args[i - 1]))
			return error_set(err, -EINVAL, "\"%s\" is not a decimal or 0x number",
					 words->items[i]);
	return 0;
}

static char *rule_with_place(const struct rule *rule)
{
	AUTO(free) char *effect = rule_text(rule);
	return xasprintf("syscalls[%zu]: %s", rule->source, effect);
}

static char *cause_of(const struct filter *filter, const struct call *call, uint32_t verdict)
{
	const struct profile *resolved = filter->resolved;
	const struct rule *rule = filter_deciding_rule(filter, call);
	if (rule)
		return rule_with_place(rule);
	if (resolved->unconfined)
		return xstrdup("the file sets no filter at all");
	if (!profile_covers(resolved, call->abi))
		return xasprintf("%s is not among the profile's architectures",
				 abis[call->abi].name);
	if (verdict == resolved->default_action)
		return xstrdup("defaultAction");
	if (verdict_errno(verdict) == ENOSYS)
		return xasprintf(
			"runc's own answer to calls newer than any that the profile names%s",
			resolved->architectures.count ? "" : " (from runc 1.1.15 on)");
	return xstrdup("libseccomp's merging of overlapping rules");
}

static bool add_ruling(const uint32_t *verdict, const struct call *example, void *context)
{
	struct explanation *out = context;
	for (size_t i = 0; i < out->ruling_count; i++)
		if (out->rulings[i].verdict == *verdict)
			return false;
	out->rulings[out->ruling_count++] = (struct ruling){ *example, *verdict };
	return out->ruling_count == RULINGS_MAX;
}

static int find_rulings(const struct filter *filter, struct explanation *out, struct error *err)
{
	const struct call *call = &out->asked.call;
	if (out->any_arguments)
		TRY(explore(&filter, 1, &(struct question){ call->abi, call->number }, add_ruling,
			    out, err));
	if (out->ruling_count <= 1) {
		out->rulings[0] = (struct ruling){ *call, filter_verdict(filter, call) };
		out->ruling_count = 1;
	}
	for (struct ruling *each = out->rulings; each < out->rulings + out->ruling_count; each++)
		each->cause = cause_of(filter, &each->example, each->verdict);

	AUTO(free) char *name = sighting_name(&out->asked);
	for (size_t i = 0; out->ruling_count > 1 && i < filter->resolved->rule_count; i++) {
		if (!strv_contains(&filter->resolved->rules[i].names, name))
			continue;
		AUTO(free) char *text = rule_with_place(&filter->resolved->rules[i]);
		strv_add(&out->rules, text);
	}
	return 0;
}

static void add_tool(struct explanation *out, const char *tool)
{
	const struct syscall *row = out->asked.row;
	bool refused = out->ruling_count == 1 && !verdict_allows(out->rulings[0].verdict);
	struct policy_input input = project_policy_input(out->chosen.project, tool);
	AUTO(policy_free) struct policy policy = {};
	policy_add(&policy, &input);

	enum origin origin = refused ? ORIGIN_NONE : policy.origins[syscall_row(row)];
	const struct access_entry *entry =
		access_list_find(origin ? &input.allow : &input.deny, tool, row, row->ability);
	const struct sighting *seen = usage_find_call(input.usage, row);
	const struct usage *reach = input.reach ? &input.reach->calls : NULL;
	struct sighting like = out->asked;
	like.verdict = SECCOMP_RET_ALLOW;
	const struct sighting *reached = reach ? usage_find(reach, &like) : NULL;
	if (!reached)
		reached = usage_find_call(reach, row);
	out->origin = origin > out->origin ? origin : out->origin;
	if (entry)
		out->reason = entry->reason;
	if (origin)
		strv_add(&out->tools, tool);
	if (seen)
		*APPEND(out->uses, out->use_count) = (struct call_use){ tool, seen };
	if (reached)
		*APPEND(out->reaches, out->reach_count) = (struct call_use){ tool, reached };
}

int why_explain(const struct profile_choice *choice, const struct strv *words,
		struct explanation *out, struct error *err)
{
	AUTO(filter_free) struct filter *filter = NULL;
	TRY(chosen_profile_open(choice, &out->chosen, err));
	TRY(chosen_profile_compile(&out->chosen, &filter, err));
	out->asked.call.abi = out->chosen.model.abi;
	out->any_arguments = words->count == 1;
	TRY(read_call(words, &out->asked.call, err));
	sighting_identify(&out->asked);
	TRY(find_rulings(filter, out, err));

	const struct syscall *row = out->asked.row;
	const struct project *project = out->chosen.project;
	if (row)
		out->ability =
			out->any_arguments ? row->ability : argument_ability(row, out->asked.value);
	out->has_origin = row && project;
	for (size_t i = 0; row && project && i < project->manifest->tool_count; i++)
		if (!choice->tool || text_equal(choice->tool, project->manifest->tools[i].name))
			add_tool(out, project->manifest->tools[i].name);
	return 0;
}

void explanation_free(struct explanation *explanation)
{
	for (size_t i = 0; i < explanation->ruling_count; i++)
		free(explanation->rulings[i].cause);
	strv_free(&explanation->rules);
	strv_free(&explanation->tools);
	free(explanation->uses);
	free(explanation->reaches);
	chosen_profile_free(&explanation->chosen);
}
