#include "auditor/why.h"
#include "base/alloc.h"
#include "cli/denial.h"
#include "cli/flags.h"

#define CONDITIONAL "depends on the arguments"

static char *asked_text(const struct explanation *why)
{
	return why->any_arguments ? sighting_name(&why->asked) : call_text(&why->asked.call);
}

static void set_ruling(struct json_object *into, const struct ruling *ruling)
{
	AUTO(free) char *text = verdict_text(ruling->verdict);
	json_set_text(into, "action", action_of(ruling->verdict)->word);
	if (verdict_errno(ruling->verdict) >= 0)
		json_set_int(into, "errno", verdict_errno(ruling->verdict));
	json_set_text(into, "verdict", text);
	json_set_text(into, "rule", ruling->cause);
}

static void set_alternatives(struct json_object *result, const struct explanation *why)
{
	json_set_text(result, "action", "conditional");
	json_set_text(result, "verdict", CONDITIONAL);
	struct json_object *cases = json_set_array(result, "cases");
	for (size_t i = 0; i < why->ruling_count; i++) {
		struct json_object *entry = json_push(cases, json_object_new_object());
		AUTO(free) char *example = call_text(&why->rulings[i].example);
		json_set_text(entry, "example", example);
		set_ruling(entry, &why->rulings[i]);
	}
	json_set(result, "rules", json_texts(&why->rules));
}

static void set_origin(struct json_object *result, const struct explanation *why)
{
	json_set(result, "tools", json_texts(&why->tools));
	struct json_object *uses = json_set_array(result, "uses");
	for (size_t i = 0; i < why->use_count; i++) {
		struct json_object *use = json_push(uses, sighting_to_json(why->uses[i].seen));
		json_set_text(use, "tool", why->uses[i].tool);
		json_set_bool(use, "denied", sighting_denied(why->uses[i].seen));
	}
	struct json_object *reaches = json_set_array(result, "reachable");
	for (size_t i = 0; i < why->reach_count; i++)
		json_set_text(json_push(reaches, reached_to_json(why->reaches[i].seen)), "tool",
			      why->reaches[i].tool);
	if (why->reason)
		json_set_text(result, "reason", why->reason);
	json_set_text(result, "origin", why->origin ? origin_name(why->origin) : NULL);
}

static void print_json(const struct explanation *why)
{
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	AUTO(free) char *name = sighting_name(&why->asked), *text = asked_text(why);
	json_set_text(result, "syscall", name);
	json_set_int(result, "number", why->asked.call.number);
	json_set_text(result, "call", text);
	if (why->ruling_count > 1)
		set_alternatives(result, why);
	else
		set_ruling(result, &why->rulings[0]);
	if (why->asked.row) {
		json_set_text(result, "purpose", why->asked.row->reason);
		json_set_text(result, "ability", abilities[why->ability].name);
		json_set_text(result, "danger", abilities[why->ability].risk);
	}
	if (why->has_origin)
		set_origin(result, why);
	out_json(result);
}

static void print_field(const char *label, const char *text)
{
	if (text)
		out("  %-8s %s\n", label, text);
}

static void print_rulings(const struct explanation *why)
{
	const struct ruling *first = &why->rulings[0];
	if (why->ruling_count == 1) {
		AUTO(free) char *verdict = verdict_text(first->verdict);
		out_styled(first->verdict == SECCOMP_RET_ALLOW ? STYLE_GOOD : STYLE_WARN, "%s\n",
			   verdict);
		print_field("rule", first->cause);
		return;
	}
	out_styled(STYLE_WARN, CONDITIONAL "\n");
	STRV_EACH(rule, &why->rules)
		print_field("rule", rule);
	for (const struct ruling *each = first; each < first + why->ruling_count; each++) {
		AUTO(free) char *example = call_text(&each->example);
		AUTO(free) char *verdict = verdict_text(each->verdict);
		out("  %-8s %s: %s\n", "example", example, verdict);
	}
}

static void print_text(const struct explanation *why)
{
	AUTO(free) char *text = asked_text(why), *tools = strv_join(&why->tools, ", ");
	out_styled(STYLE_BOLD, "%s: ", text);
	print_rulings(why);
	if (why->asked.row) {
		print_field("purpose", why->asked.row->reason);
		print_field("ability", abilities[why->ability].name);
		print_field("guarded", abilities[why->ability].risk);
	}
	print_field("origin", why->origin ? origin_name(why->origin) : NULL);
	print_field("reason", why->reason);
	print_field("tools", why->tools.count ? tools : NULL);
	for (size_t i = 0; i < why->use_count; i++) {
		const struct sighting *seen = why->uses[i].seen;
		out("  %-8s by %s, in %s\n", sighting_denied(seen) ? "tried" : "seen",
		    why->uses[i].tool, seen->program);
		print_stack(seen, SIZE_MAX);
	}
	/* A stack that was seen says more than one that is possible. */
	for (size_t i = 0; !why->use_count && i < why->reach_count; i++) {
		const struct sighting *reached = why->reaches[i].seen;
		out("  %-8s by %s, in %s\n", "reached", why->reaches[i].tool, reached->program);
		if (!i || reached != why->reaches[i - 1].seen)
			print_stack(reached, SIZE_MAX);
	}
}

static int run(const struct invocation *invocation, struct error *err)
{
	AUTO(profile_choice_free) struct profile_choice choice = {};
	TRY(profile_choice_of(invocation, NULL, &choice, err));
	AUTO(explanation_free) struct explanation why = {};
	TRY(why_explain(&choice, &invocation->args, &why, err));
	(invocation->json ? print_json : print_text)(&why);
	return STATUS_FINE;
}

VERB(why) = {
	.name = "why",
	.order = 80,
	.summary = "show a call's verdict, the rule that decides it, and where it came from",
	.usage = "[--profile FILE] SYSCALL [ARG...]",
	.example = "snug why mkdir\nsnug why --profile seccomp.json clone 0x10000000",
	.flags = (const struct flag[]){ FLAG_PROFILE, FLAG_TOOL, FLAGS_MODEL, {} },
	.min_args = 1,
	.max_args = 1 + ARGUMENT_COUNT,
	.run = run,
};
