#include "auditor/report.h"

#include "base/alloc.h"
#include "base/file.h"

static bool is_conditional(const struct profile *resolved, const char *name)
{
	size_t plain = 0, conditional = 0;
	for (size_t i = 0; i < resolved->rule_count; i++)
		if (strv_contains(&resolved->rules[i].names, name))
			++*(resolved->rules[i].condition_count ? &conditional : &plain);
	return conditional && !plain;
}

static struct report_cell cell_of(const struct filter *filter, const struct syscall *row,
				  const struct policy *policy, const struct usage *usage)
{
	const struct sighting *seen = usage_find_call(usage, row);
	if (!explore_admits_name(filter, filter->abi, row->name))
		return (struct report_cell){ seen ? "denied" : NULL, seen };
	enum origin origin = policy->origins[syscall_row(row)];
	return (struct report_cell){ origin ? origin_name(origin) : "allowed", seen,
				     is_conditional(filter->resolved, row->name) };
}

/* `input` is NULL for a profile that is not a project's. */
static int add_column(struct report *report, const char *name, const char *path,
		      const struct engine_model *model, const struct policy_input *input,
		      struct error *err)
{
	AUTO(filter_free) struct filter *filter = NULL;
	AUTO(policy_free) struct policy policy = {};
	TRY(filter_load(path, model, &filter, err));
	if (input)
		policy_add(&policy, input);
	struct report_cell *cells = xcalloc(syscall_count, sizeof(*cells));
	for (size_t row = 0; row < syscall_count; row++)
		cells[row] = cell_of(filter, &syscalls[row], &policy, input ? input->usage : NULL);
	*APPEND(report->columns, report->column_count) =
		(struct report_column){ name, explore_size(filter), cells };
	return 0;
}

static int add_project(const struct profile_choice *choice, struct report *report,
		       struct error *err)
{
	AUTO(filter_free) struct filter *filter = NULL;
	TRY(chosen_profile_open(choice, &report->chosen, err));
	TRY(chosen_profile_compile(&report->chosen, &filter, err));
	const struct project *project = report->chosen.project;
	report->title = xstrdup(project->manifest->image);
	report->image = project->lock->identity;
	report->size = explore_size(filter);
	report->last = last_verify_load(project->dir, report->image);
	for (size_t i = 0; i < project->manifest->tool_count; i++) {
		struct policy_input input =
			project_policy_input(project, project->manifest->tools[i].name);
		AUTO(free) char *path = project_profile_path(project, input.tool);
		TRY(add_column(report, input.tool, path, &report->chosen.model, &input, err));
	}
	return 0;
}

int report_make(const struct profile_choice *choice, const struct strv *files, struct report *out,
		struct error *err)
{
	if (files->count)
		out->title = strv_join(files, ", ");
	else
		TRY(add_project(choice, out, err));
	STRV_EACH(file, files)
		TRY(add_column(out, path_base(file), file, &choice->model, NULL, err));

	enum abi abi = choice->model.abi;
	AUTO(profile_free) struct profile *docker = profile_docker_default(abis[abi].host);
	AUTO(filter_free) struct filter *filter = NULL;
	TRY(filter_compile(docker, &(struct engine_model){ abi }, &filter, err));
	out->docker_default_size = explore_size(filter);
	return 0;
}

void report_free(struct report *report)
{
	for (size_t i = 0; i < report->column_count; i++)
		free(report->columns[i].cells);
	free(report->columns);
	free(report->title);
	last_verify_free(&report->last);
	chosen_profile_free(&report->chosen);
}
