#include "verifier/verify.h"
#include "base/text.h"
#include "cli/verbs/verify_print.h"

static int run(const struct invocation *invocation, struct error *err)
{
	if (!invocation->command.count &&
	    (flag_value(invocation, "limit") || flag_value(invocation, "work-path")))
		return error_set(err, -EINVAL,
				 "--limit and --work-path go with a command after --");
	AUTO(strv_free) struct strv accept = {}, limits = {};
	flag_list(invocation, "accept", &accept);
	flag_list(invocation, "limit", &limits);
	struct verify_request request = {
		.dir = invocation->dir,
		.engine = engine_choice_of(invocation),
		.profile = flag_value(invocation, "profile"),
		.accept = &accept,
		.self_test = flag_value(invocation, "self-test"),
		.command = &invocation->command,
		.needs_manifest = flag_value(invocation, "directory"),
		.limits = &limits,
		.work_path = flag_value(invocation, "work-path"),
	};
	AUTO(verify_report_free) struct verify_report report = {};
	TRY(verify_run(&request, &report, err));

	const char *engine = engine_describe(report.box.engine);
	if (invocation->json) {
		AUTO(json_object_put) struct json_object *result = verify_report_to_json(&report);
		out_json(result);
	} else if (text_equal(invocation->format, "junit")) {
		verify_print_junit(&report.results, engine);
	} else {
		verify_print_text(&report.results, engine,
				  flag_value(invocation, "verbose") || request.self_test);
	}
	return results_ok(&report.results) ? STATUS_FINE : STATUS_FINDING;
}

VERB(verify) = {
	.name = "verify",
	.order = 40,
	.summary = "prove with probes that the hardened container holds",
	.usage = "[--profile FILE]\n[--accept ID] -- docker run ...\n--self-test",
	.example = "snug verify\n"
		   "snug verify --format junit -- docker run --read-only --cap-drop ALL my-image",
	.formats = TEXTS("junit"),
	.flags =
		(const struct flag[]){
			FLAG_PROFILE,
			{ "accept", "ID", "do not fail on this check or its variants" },
			{ "limit", "NAME=VALUE",
			  "expect this of the command: memory, cpus, pids or tmp" },
			{ "work-path", "PATH",
			  "where the command mounts its work directory (default: /work)" },
			{ "self-test", NULL,
			  "weaken one protection at a time, and see its check go red" },
			{ "verbose", NULL, "show every check's detail", 'v' },
			{},
		},
	.takes_command = true,
	.run = run,
};
