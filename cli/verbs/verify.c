#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/verbs/verify_print.h"
#include "verifier/container.h"

#include <time.h>

static int read_expected(const struct invocation *call, struct limits *limits, struct error *err)
{
	AUTO(strv_free) struct strv settings = { 0 };
	flag_list(call, "limit", &settings);
	STRV_EACH(setting, &settings) {
		AUTO(free) char *name = xstrndup(setting, strcspn(setting, "="));
		const char *value = setting + strlen(name);
		if (limits_set(limits, name, value + (*value == '='), err) < 0)
			return error_wrap(err, -EINVAL, "--limit %s", name);
	}
	return 0;
}

/* A manifest is not needed, but if there is one its limits and allow entries count. */
static int check_command(const struct invocation *call, const char *profile,
			 struct project_sandbox *box, struct results *results, struct error *err)
{
	int r = project_open(call->dir, 0, &box->project, err);
	if (r < 0 && (r != -ENOENT || flag_value(call, "directory")))
		return r;
	AUTO(command_free) struct run_command command = { 0 };
	AUTO(strv_free) struct strv dropped = { 0 };
	TRY(command_parse(&call->command, &command, err));
	box->engine = engine_for_command(&command, out_feedback);
	TRY(engine_resolve(box->engine, command.image, ".", &box->image, err));
	if (flag_value(call, "self-test"))
		return verify_self_test(box->engine, box->image, results, err);

	verify_adapt_command(&command, &dropped);
	out_note("the command's entrypoint is replaced by snug's probe");
	command_note_dropped(&dropped, out_feedback);
	const struct manifest *manifest = box->project ? box->project->manifest : NULL;
	struct verification job = {
		.sandbox = { box->engine, box->image, &command,
			     manifest ? manifest->limits : LIMITS_DEFAULT },
		.manifest = manifest,
		.tested = &(struct tested_profile){ NULL, profile },
		.tested_count = 1,
		.work_path = flag_value(call, "work-path"),
	};
	TRY(read_expected(call, &job.sandbox.limits, err));
	/* The runtime decides how a profile compiles, so it must be known first. */
	engine_describe(box->engine);
	return verify_container(&job, results, err);
}

static int check_project(const struct invocation *call, const char *profile,
			 struct project_sandbox *box, struct results *results, struct error *err)
{
	bool self_test = flag_value(call, "self-test");
	if (flag_value(call, "limit") || flag_value(call, "work-path"))
		return error_set(err, -EINVAL,
				 "--limit and --work-path go with a command after --");
	TRY(project_sandbox_open(call->dir, profile || self_test ? 0 : NEED_LOCK,
				 engine_choice_of(call), box, err));
	engine_describe(box->engine);
	if (self_test)
		return verify_self_test(box->engine, box->image, results, err);
	return verify_project(box, profile, results, err);
}

/* For `snug report`. Failing to keep them is no reason to fail the gate. */
static void keep_for_report(const struct invocation *call, struct json_object *result)
{
	struct error ignored;
	AUTO(free) char *path = NULL;
	char when[32];
	strftime(when, sizeof(when), "%FT%TZ", gmtime(&(time_t){ time(NULL) }));
	json_set_text(result, "time", when);
	const char *text = json_compact(result);
	if (last_checks_path(call->dir, &path, &ignored) < 0 ||
	    file_replace(path, text, strlen(text), &ignored) < 0)
		out_note("warning: %s", ignored.text);
}

static int run(const struct invocation *call, struct error *err)
{
	AUTO(results_free) struct results results = { 0 };
	flag_list(call, "accept", &results.accept);
	STRV_EACH(id, &results.accept)
		TRY(verify_check_id(id, err));
	AUTO(free) char *profile = NULL;
	if (flag_value(call, "profile"))
		TRY(profile_read_text(flag_value(call, "profile"), &profile, err));

	AUTO(project_sandbox_close) struct project_sandbox box = { 0 };
	TRY((call->command.count ? check_command : check_project)(call, profile, &box, &results,
								  err));

	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", results_ok(&results));
	engine_add_to_json(box.engine, result);
	json_set_text(result, "image", box.image->identity);
	json_set(result, "checks", results_to_json(&results));
	if (!call->command.count && !profile && !flag_value(call, "self-test"))
		keep_for_report(call, result);

	const char *engine = json_get_text(result, "engine_description");
	if (call->json)
		out_json(result);
	else if (text_equal(call->format, "junit"))
		verify_print_junit(&results, engine);
	else
		verify_print_text(&results, engine,
				  flag_value(call, "verbose") || flag_value(call, "self-test"));
	return results_ok(&results) ? STATUS_FINE : STATUS_FINDING;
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
			{ 0 },
		},
	.takes_command = true,
	.run = run,
};
