#include "profile/seccomp/lint.h"
#include "base/text.h"
#include "cli/flags.h"

static void print_json(const char *path, const struct findings *findings, bool fine)
{
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", fine);
	json_set_text(result, "file", path);
	struct json_object *list = json_set_array(result, "findings");
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];
		struct json_object *entry = json_push(list, json_object_new_object());
		json_set_text(entry, "rule", finding->rule);
		json_set_text(entry, "severity", severity_name(finding->severity));
		json_set_text(entry, "place", finding->place);
		json_set_text(entry, "message", finding->message);
		json_set_text(entry, "fix", finding->fix);
	}
	out_json(result);
}

static void print_text(const char *path, const struct findings *findings)
{
	static const enum style styles[] = { STYLE_BAD, STYLE_WARN, STYLE_DIM };
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];
		out_styled(styles[finding->severity], "%s", severity_name(finding->severity));
		out(": %s: %s [%s]\n", finding->place, finding->message, finding->rule);
		out_styled(STYLE_DIM, "    fix: %s\n", finding->fix);
	}
	out("%s:%s", path, findings->count ? "" : " clean");
	const char *joint = " ";
	for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++) {
		size_t count = findings->counts[severity];
		if (count)
			out("%s%zu %s%s", joint, count, severity_name(severity),
			    text_plural(count));
		joint = count ? ", " : joint;
	}
	out("\n");
}

static int run(const struct invocation *invocation, struct error *err)
{
	AUTO(profile_choice_free) struct profile_choice choice = {};
	TRY(profile_choice_of(invocation, invocation->args.count ? invocation->args.items[0] : NULL,
			      &choice, err));
	AUTO(chosen_profile_free) struct chosen_profile chosen = {};
	TRY(chosen_profile_open(&choice, &chosen, err));
	AUTO(findings_free) struct findings findings = {};
	profile_lint(chosen.profile, &chosen.model, &findings);
	bool fine = findings_pass(&findings, flag_value(invocation, "strict") != NULL);
	if (invocation->json)
		print_json(chosen.path, &findings, fine);
	else
		print_text(chosen.path, &findings);
	return fine ? STATUS_FINE : STATUS_FINDING;
}

VERB(lint) = {
	.name = "lint",
	.order = 90,
	.summary = "find the mistakes in anyone's profile",
	.usage = "[FILE]",
	.example = "snug lint seccomp.json",
	.flags =
		(const struct flag[]){
			{ "strict", NULL, "exit 1 on warnings too" },
			FLAG_TOOL,
			FLAGS_MODEL,
			{},
		},
	.max_args = 1,
	.run = run,
};
