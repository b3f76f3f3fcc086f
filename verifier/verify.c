#include "verifier/verify.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "project/last_verify.h"
#include "verifier/checks/check.h"

#include <time.h>

/* An id that no check has is -EINVAL, with a suggestion. */
static int check_id(const char *id, struct error *err)
{
	AUTO(strv_free) struct strv ids = {};
	strv_add(&ids, "image", "profiles", "tool");
	for (size_t i = 0; i < check_count; i++) {
		strv_add(&ids, checks[i].id);
		strv_addf(&ids, "%.*s", (int)strcspn(checks[i].id, "."), checks[i].id);
	}
	if (strv_contains(&ids, id) || text_after(id, "tool."))
		return 0;
	AUTO(free) char *hint = text_suggest(id, &ids);
	return error_set(err, -EINVAL, "unknown check \"%s\"%s", id, hint);
}

/* Takes out of the user's command what a probe must not do, and gives the names in `dropped`. */
static void adapt_command(struct run_command *command, struct strv *dropped)
{
	command_drop(
		command,
		TEXTS("rm", "rmi", "replace", "attach", "sig-proxy", "workdir", "pull", "platform"),
		NULL);
	command_drop(command,
		     TEXTS("name", "detach", "tty", "publish", "publish-all", "restart", "cidfile"),
		     dropped);
	command_drop(command, command_replaced_options, dropped);
	/* A probe that the profile kills must not leave a core dump in the user's mount. */
	strv_add(&command->options, "--ulimit=core=0");
}

static int set_expected(const struct strv *settings, struct limits *limits, struct error *err)
{
	STRV_EACH(setting, settings) {
		AUTO(free) char *name = xstrndup(setting, strcspn(setting, "="));
		const char *value = setting + strlen(name);
		if (limits_set(limits, name, value + (*value == '='), err) < 0)
			return error_wrap(err, -EINVAL, "--limit %s", name);
	}
	return 0;
}

/* A manifest is not needed, but if there is one its limits and allow entries count. */
static int check_command(const struct verify_request *request, const char *profile,
			 struct verify_report *out, struct error *err)
{
	struct project_sandbox *box = &out->box;
	struct feedback feedback = request->engine.feedback;
	int r = project_open(request->dir, 0, &box->project, err);
	if (r < 0 && (r != -ENOENT || request->needs_manifest))
		return r;
	AUTO(command_free) struct run_command command = {};
	TRY(command_parse(request->command, &command, err));
	box->engine = engine_for_command(&command, feedback);
	TRY(engine_resolve(box->engine, command.image, ".", &box->image, err));
	if (request->self_test)
		return verify_self_test(box->engine, box->image, &out->results, err);

	AUTO(strv_free) struct strv dropped = {};
	adapt_command(&command, &dropped);
	feedback.note("the command's entrypoint is replaced by snug's probe");
	command_note_dropped(&dropped, feedback);
	const struct manifest *manifest = box->project ? box->project->manifest : NULL;
	struct verification job = {
		.sandbox = { box->engine, box->image, &command,
			     manifest ? manifest->limits : LIMITS_DEFAULT },
		.manifest = manifest,
		.tested = &(struct tested_profile){ NULL, profile },
		.tested_count = 1,
		.work_path = request->work_path,
	};
	TRY(set_expected(request->limits, &job.sandbox.limits, err));
	return verify_container(&job, &out->results, err);
}

/* Failing to keep them is no reason to fail the gate. */
static void keep_for_report(const struct verify_request *request, struct verify_report *report)
{
	strftime(report->time, sizeof(report->time), "%FT%TZ", gmtime(&(time_t){ time(NULL) }));
	AUTO(json_object_put) struct json_object *result = verify_report_to_json(report);
	struct error trouble;
	if (last_verify_save(request->dir, result, &trouble) < 0)
		request->engine.feedback.note("warning: %s", trouble.text);
}

static int check_project(const struct verify_request *request, const char *profile,
			 struct verify_report *out, struct error *err)
{
	struct project_sandbox *box = &out->box;
	unsigned needs = profile || request->self_test ? 0 : NEED_LOCK;
	TRY(project_sandbox_open(request->dir, needs, request->engine, box, err));
	if (request->self_test)
		return verify_self_test(box->engine, box->image, &out->results, err);
	TRY(verify_project(box, profile, &out->results, err));
	if (!profile)
		keep_for_report(request, out);
	return 0;
}

int verify_run(const struct verify_request *request, struct verify_report *out, struct error *err)
{
	STRV_EACH(id, request->accept)
		TRY(check_id(id, err));
	strv_append(&out->results.accept, request->accept);
	AUTO(free) char *profile = NULL;
	if (request->profile)
		TRY(profile_read_text(request->profile, &profile, err));
	return (request->command->count ? check_command : check_project)(request, profile, out,
									 err);
}

struct json_object *verify_report_to_json(const struct verify_report *report)
{
	struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", results_ok(&report->results));
	engine_add_to_json(report->box.engine, result);
	json_set_text(result, "image", report->box.image->identity);
	json_set(result, "checks", results_to_json(&report->results));
	if (*report->time)
		json_set_text(result, "time", report->time);
	return result;
}

void verify_report_free(struct verify_report *report)
{
	results_free(&report->results);
	project_sandbox_close(&report->box);
}
