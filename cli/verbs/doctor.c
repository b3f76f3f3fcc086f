#include "verifier/doctor.h"
#include "cli/flags.h"

static void print_json(const struct doctor_report *report)
{
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", report->ok);
	struct json_object *list = json_set_array(result, "checks");
	for (size_t i = 0; i < report->count; i++) {
		const struct diagnosis *each = &report->items[i];
		struct json_object *entry = json_push(list, json_object_new_object());
		json_set_text(entry, "name", each->name);
		json_set_bool(entry, "ok", !each->fix);
		json_set_text(entry, "detail", each->detail);
		if (each->fix)
			json_set_text(entry, "fix", each->fix);
	}
	json_set_text(result, "engine", report->engine);
	out_json(result);
}

static void print_text(const struct doctor_report *report)
{
	for (size_t i = 0; i < report->count; i++) {
		const struct diagnosis *each = &report->items[i];
		out_styled(each->fix ? STYLE_WARN : STYLE_GOOD, "%-3s", each->fix ? "no" : "ok");
		out(" %-8s %s\n", each->name, each->detail);
		if (each->fix)
			out("%13sfix: %s\n", "", each->fix);
	}
	if (report->engine)
		out("snug will use the %s engine.\n", report->engine);
	else
		out("No engine can run the sandbox here.\n");
}

static int run(const struct invocation *invocation, struct error *err)
{
	AUTO(doctor_report_free) struct doctor_report report = {};
	TRY(doctor_examine(engine_choice_of(invocation), &report, err));
	(invocation->json ? print_json : print_text)(&report);
	return report.ok ? STATUS_FINE : STATUS_FINDING;
}

VERB(doctor) = {
	.name = "doctor",
	.order = 140,
	.summary = "show what this host can enforce, and how to fix what it cannot",
	.usage = "",
	.example = "snug doctor",
	.run = run,
};
