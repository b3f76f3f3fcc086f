#include "base/alloc.h"
#include "base/text.h"
#include "cli/common.h"

#define VERDICTS_SHOWN 8

/* The distinct verdicts that one call can get. */
struct verdicts {
	uint32_t values[VERDICTS_SHOWN];
	struct call examples[VERDICTS_SHOWN];
	size_t count;
};

static bool collect(const uint32_t *verdict, const struct call *example, void *context)
{
	struct verdicts *found = context;
	for (size_t i = 0; i < found->count; i++)
		if (found->values[i] == *verdict)
			return false;
	found->values[found->count] = *verdict;
	found->examples[found->count++] = *example;
	return found->count == VERDICTS_SHOWN;
}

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

static void set_verdict(struct json_object *into, const struct filter *filter,
			const struct call *call)
{
	uint32_t verdict = filter_verdict(filter, call);
	const struct rule *rule = filter_deciding_rule(filter, call);
	AUTO(free) char *text = verdict_text(verdict), *effect = rule ? rule_text(rule) : NULL;
	AUTO(free)
	char *cause = rule ? xasprintf("syscalls[%zu]: %s", rule->source, effect)
		      : filter->resolved->unconfined ? xstrdup("the file sets no filter at all")
		      : !profile_covers(filter->resolved, call->abi)
			      ? xasprintf("%s is not among the profile's architectures",
					  abis[call->abi].name)
		      : verdict == filter->resolved->default_action ? xstrdup("defaultAction")
		      : verdict_errno(verdict) == ENOSYS
			      ? xasprintf("runc's own answer to calls newer than any that the "
					  "profile names%s",
					  filter->resolved->architectures.count
						  ? ""
						  : " (from runc 1.1.15 on)")
			      : xstrdup("libseccomp's merging of overlapping rules");
	json_set_text(into, "action", action_of(verdict)->word);
	if (verdict_errno(verdict) >= 0)
		json_set_int(into, "errno", verdict_errno(verdict));
	json_set_text(into, "verdict", text);
	json_set_text(into, "rule", cause);
}

static void set_alternatives(struct json_object *result, const struct filter *filter,
			     const struct verdicts *found, const char *name)
{
	json_set_text(result, "action", "conditional");
	json_set_text(result, "verdict", "depends on the arguments");
	struct json_object *cases = json_set_array(result, "cases"),
			   *rules = json_set_array(result, "rules");
	for (size_t i = 0; i < found->count; i++) {
		struct json_object *entry = json_push(cases, json_object_new_object());
		AUTO(free) char *example = call_text(&found->examples[i]);
		json_set_text(entry, "example", example);
		set_verdict(entry, filter, &found->examples[i]);
	}
	for (size_t i = 0; name && i < filter->resolved->rule_count; i++) {
		const struct rule *rule = &filter->resolved->rules[i];
		AUTO(free) char *effect = rule_text(rule);
		AUTO(free) char *text = xasprintf("syscalls[%zu]: %s", rule->source, effect);
		if (strv_contains(&rule->names, name))
			json_push(rules, json_text(text));
	}
}

/* Each tool that has the call, or was seen to try it, and the strongest origin among them. */
static void set_origin(struct json_object *result, const struct subject *subject,
		       const struct syscall *row, bool refused)
{
	const struct manifest *manifest = subject->project->manifest;
	struct json_object *tools = json_set_array(result, "tools"),
			   *uses = json_set_array(result, "uses");
	enum origin strongest = ORIGIN_NONE;
	for (size_t i = 0; i < manifest->tool_count; i++) {
		struct policy_input input =
			project_policy_input(subject->project, manifest->tools[i].name);
		if (subject->tool && !text_equal(subject->tool, input.tool))
			continue;
		AUTO(policy_free) struct policy policy = { 0 };
		policy_add(&policy, &input);
		enum origin origin = refused ? ORIGIN_NONE : policy.origins[syscall_row(row)];
		const struct access_entry *entry = access_list_find(
			origin ? &input.allow : &input.deny, input.tool, row, row->ability);
		const struct sighting *seen = usage_find_call(input.usage, row);
		strongest = origin > strongest ? origin : strongest;
		if (entry)
			json_set_text(result, "reason", entry->reason);
		if (origin)
			json_push(tools, json_text(input.tool));
		if (!seen)
			continue;
		struct json_object *use = json_push(uses, sighting_to_json(seen));
		json_set_text(use, "tool", input.tool);
		json_set_bool(use, "denied", sighting_denied(seen));
	}
	json_set_text(result, "origin", strongest ? origin_name(strongest) : NULL);
}

static void print_field(struct json_object *result, const char *key, const char *label)
{
	if (json_get(result, key))
		out("  %-8s %s\n", label, json_get_text(result, key));
}

static void print_text(struct json_object *result)
{
	const char *action = json_get_text(result, "action");
	out_styled(STYLE_BOLD, "%s: ", json_get_text(result, "call"));
	out_styled(text_equal(action, "allow") ? STYLE_GOOD : STYLE_WARN, "%s\n",
		   json_get_text(result, "verdict"));
	print_field(result, "rule", "rule");
	JSON_EACH(rule, json_get(result, "rules"))
		out("  %-8s %s\n", "rule", json_as_text(rule));
	JSON_EACH(entry, json_get(result, "cases"))
		out("  %-8s %s: %s\n", "example", json_get_text(entry, "example"),
		    json_get_text(entry, "verdict"));
	print_field(result, "purpose", "purpose");
	print_field(result, "ability", "ability");
	print_field(result, "danger", "guarded");
	print_field(result, "origin", "origin");
	print_field(result, "reason", "reason");
	AUTO(strv_free) struct strv tools = { 0 };
	json_get_texts(result, "tools", &tools);
	AUTO(free) char *list = strv_join(&tools, ", ");
	if (tools.count)
		out("  %-8s %s\n", "tools", list);
	JSON_EACH(use, json_get(result, "uses")) {
		out("  %-8s by %s, in %s\n",
		    json_object_get_boolean(json_get(use, "denied")) ? "tried" : "seen",
		    json_get_text(use, "tool"), json_get_text(use, "program"));
		JSON_EACH(frame, json_get(use, "stack"))
			out_styled(STYLE_DIM, "        %s\n", json_as_text(frame));
	}
}

static int run(const struct invocation *invocation, struct error *err)
{
	AUTO(subject_free) struct subject subject = { 0 };
	AUTO(filter_free) struct filter *filter = NULL;
	TRY(subject_open(invocation, NULL, &subject, err));
	TRY(subject_compile(&subject, &filter, err));
	struct sighting asked = { .call.abi = subject.model.abi };
	TRY(read_call(&invocation->args, &asked.call, err));
	sighting_identify(&asked);

	bool any_arguments = invocation->args.count == 1;
	struct verdicts found = { 0 };
	if (any_arguments)
		TRY(explore((const struct filter *[]){ filter }, 1,
			    &(struct question){ asked.call.abi, asked.call.number }, collect,
			    &found, err));

	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	AUTO(free) char *name = sighting_name(&asked), *text = call_text(&asked.call);
	json_set_text(result, "syscall", name);
	json_set_int(result, "number", asked.call.number);
	json_set_text(result, "call", any_arguments ? name : text);
	if (found.count > 1)
		set_alternatives(result, filter, &found, name);
	else
		set_verdict(result, filter, &asked.call);

	if (asked.row) {
		enum ability ability = any_arguments ? asked.row->ability
						     : argument_ability(asked.row, asked.value);
		json_set_text(result, "purpose", asked.row->reason);
		json_set_text(result, "ability", abilities[ability].name);
		json_set_text(result, "danger", abilities[ability].risk);
		if (subject.project)
			set_origin(result, &subject, asked.row,
				   found.count <= 1 &&
					   !verdict_allows(filter_verdict(filter, &asked.call)));
	}
	if (invocation->json)
		out_json(result);
	else
		print_text(result);
	return STATUS_FINE;
}

VERB(why) = {
	.name = "why",
	.order = 80,
	.summary = "show a call's verdict, the rule that decides it, and where it came from",
	.usage = "[--profile FILE] SYSCALL [ARG...]",
	.example = "snug why mkdir\nsnug why --profile seccomp.json clone 0x10000000",
	.flags = (const struct flag[]){ FLAG_PROFILE, FLAG_TOOL, FLAGS_TARGET, { 0 } },
	.min_args = 1,
	.max_args = 1 + ARGUMENT_COUNT,
	.run = run,
};
