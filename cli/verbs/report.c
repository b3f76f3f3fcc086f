#include "cli/verbs/report.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/common.h"

#include <unistd.h>

static struct json_object *describe_call(const struct filter *filter, const struct syscall *row,
					 const struct policy *policy, const struct usage *usage)
{
	const struct sighting *seen = usage_find_call(usage, row);
	bool allowed = explore_admits_name(filter, filter->abi, row->name);
	if (!allowed && !seen)
		return NULL;
	enum origin origin = policy->origins[syscall_row(row)];
	struct json_object *cell = seen ? sighting_to_json(seen) : json_object_new_object();
	json_set_text(cell, "origin",
		      !allowed ? "denied"
		      : origin ? origin_name(origin)
			       : "allowed");

	size_t plain = 0, conditional = 0;
	for (size_t i = 0; allowed && i < filter->resolved->rule_count; i++)
		if (strv_contains(&filter->resolved->rules[i].names, row->name))
			++*(filter->resolved->rules[i].condition_count ? &conditional : &plain);
	json_set_bool(cell, "conditional", conditional && !plain);
	return cell;
}

/* `input` is NULL for a profile that is not a project's. */
static int add_column(struct json_object *columns, const char *name, const char *path,
		      const struct engine_model *model, const struct policy_input *input,
		      struct error *err)
{
	AUTO(filter_free) struct filter *filter = NULL;
	AUTO(policy_free) struct policy policy = { 0 };
	TRY(filter_load(path, model, &filter, err));
	if (input)
		policy_add(&policy, input);
	struct json_object *column = json_push(columns, json_object_new_object());
	json_set_text(column, "name", name);
	json_set_int(column, "size", (int64_t)explore_size(filter));
	struct json_object *calls = json_set_object(column, "calls");
	for (const struct syscall *row = syscalls; row < syscalls + syscall_count; row++) {
		struct json_object *cell =
			describe_call(filter, row, &policy, input ? input->usage : NULL);
		if (cell)
			json_set(calls, row->name, cell);
	}
	return 0;
}

static int add_project(const struct invocation *call, struct json_object *report, struct error *err)
{
	AUTO(subject_free) struct subject subject = { 0 };
	AUTO(filter_free) struct filter *filter = NULL;
	TRY(subject_open(call, NULL, &subject, err));
	TRY(subject_compile(&subject, &filter, err));
	const struct project *project = subject.project;
	json_set_text(report, "title", project->manifest->image);
	json_set_text(report, "image", project->lock->identity);
	json_set_int(report, "size", (int64_t)explore_size(filter));
	for (size_t i = 0; i < project->manifest->tool_count; i++) {
		struct policy_input input =
			project_policy_input(project, project->manifest->tools[i].name);
		AUTO(free) char *path = project_profile_path(project, input.tool);
		TRY(add_column(json_get(report, "profiles"), input.tool, path, &subject.model,
			       &input, err));
	}

	/* Checks of another image say nothing about this one. */
	AUTO(free) char *path = NULL;
	AUTO(json_object_put) struct json_object *last = NULL;
	if (last_checks_path(call->dir, &path, err) == 0 &&
	    json_load(path, 16 * MIB, JSON_STRICT, &last, err) == 0 &&
	    text_equal(json_get_text(last, "image"), project->lock->identity))
		json_set(report, "verify", MOVE(last));
	return 0;
}

static int run(const struct invocation *call, struct error *err)
{
	AUTO(engine_model_free) struct engine_model model = { 0 };
	AUTO(strv_free) struct strv files = { 0 };
	TRY(engine_model_from_flags(call, &model, err));
	strv_append(&files, &call->args);
	strv_add(&files, flag_value(call, "profile"));

	AUTO(json_object_put) struct json_object *report = json_object_new_object();
	AUTO(free) char *title = strv_join(&files, ", ");
	json_set_text(report, "title", title);
	struct json_object *columns = json_set_array(report, "profiles");
	STRV_EACH(file, &files)
		TRY(add_column(columns, path_base(file), file, &model, NULL, err));
	if (!files.count)
		TRY(add_project(call, report, err));

	AUTO(profile_free) struct profile *docker = profile_docker_default(abis[model.abi].host);
	AUTO(filter_free) struct filter *filter = NULL;
	TRY(filter_compile(docker, &(struct engine_model){ model.abi }, &filter, err));
	json_set_int(report, "docker_default_size", (int64_t)explore_size(filter));

	if (call->json && !flag_value(call, "output")) {
		out_json(report);
		return STATUS_FINE;
	}
	if (!flag_value(call, "output") && isatty(STDOUT_FILENO))
		return error_set(err, -EINVAL,
				 "the report is a web page; give -o report.html or redirect it");
	AUTO(buf_free) struct buf page = { 0 };
	report_page(report, &page);
	return write_product(call, page.data, page.length, err);
}

VERB(report) = {
	.name = "report",
	.order = 130,
	.summary = "write one HTML page that shows what each tool may do, and why",
	.usage = "[-o FILE] [PROFILE...]",
	.example = "snug report -o report.html",
	.flags = (const struct flag[]){ FLAG_OUTPUT, FLAG_PROFILE, FLAGS_TARGET, { 0 } },
	.max_args = SIZE_MAX,
	.run = run,
};
