#include "tracer/record_cases.h"

#include "base/alloc.h"
#include "project/parameters.h"
#include "sandbox/batch.h"
#include "sandbox/engines/driver.h"
#include "tracer/case_run.h"
#include "tracer/trace.h"

#define RESTARTS_MAX 6

struct job {
	struct trace trace;
	struct reach reach;
	unsigned restarts;
};

struct recording {
	const struct project *project;
	const struct sandbox *sandbox;
	struct case_ref *cases;
	struct job *jobs;
	size_t count;
	/* Compiled on demand: one for each tool, then one that tools without own entries share. */
	struct filter **filters;
	struct problems *problems;
	struct analyser *analyser; /* NULL if no reach is wanted */
	struct strv *unfound; /* for each tool, those of its programs that no case had so far */
};

static size_t filter_count(const struct recording *recording)
{
	return recording->project->manifest->tool_count + 1;
}

static void recording_free(struct recording *recording)
{
	for (size_t i = 0; i < recording->count; i++) {
		trace_free(&recording->jobs[i].trace);
		reach_free(&recording->jobs[i].reach);
	}
	for (size_t i = 0; i < filter_count(recording); i++) {
		filter_free(recording->filters[i]);
		strv_free(&recording->unfound[i]);
	}
	analyser_free(recording->analyser);
	free(recording->unfound);
	free(recording->filters);
	free(recording->jobs);
	free(recording->cases);
}
AUTO_VALUE(struct recording, recording_free)

static struct policy_input input_of(const struct recording *recording, size_t index)
{
	struct policy_input input =
		project_policy_input(recording->project, recording->cases[index].tool->name);
	input.abi = ABI_NATIVE;
	input.usage = NULL;
	return input;
}

static int start(void *context, size_t index, struct container **out, struct error *err)
{
	struct recording *recording = context;
	const struct manifest *manifest = recording->project->manifest;
	const struct case_ref *at = &recording->cases[index];
	struct job *job = &recording->jobs[index];

	struct policy_input input = input_of(recording, index);
	bool special = access_list_singles_out(&input.allow, input.tool) ||
		       access_list_singles_out(&input.deny, input.tool);
	size_t owner = special ? (size_t)(at->tool - manifest->tools) : manifest->tool_count;
	struct filter **filter = &recording->filters[owner];
	if (!*filter)
		TRY(recording_filter(&input, filter, err));

	struct sandbox sandbox = *recording->sandbox;
	struct trace_plan plan = { *filter, .record = true, .known = &job->trace.usage };
	if (job->restarts < RESTARTS_MAX)
		plan.patience = sandbox.engine->driver->start_cost;
	case_prepare(&sandbox, &input, at->tool_case);
	int r = trace_start(&sandbox, &plan, out, err);
	if (r < 0)
		return error_wrap(err, r, "%s, case %zu", at->tool->name, at->number);
	case_send(*out, at->tool, at->tool_case);
	return 0;
}

/*
 * While the container's files are still there. Every case looks for the listed programs, since one
 * may be among its own files, and which case ends first must not matter.
 */
static int find_reach(struct recording *recording, size_t index, const struct outcome *outcome,
		      struct error *err)
{
	const struct tool *tool = recording->cases[index].tool;
	struct job *job = &recording->jobs[index];
	AUTO(strv_free) struct strv wanted = {};
	strv_append(&wanted, &tool->programs);
	struct reach_request request = { recording->analyser, outcome->files[0], &job->trace.usage,
					 &wanted, tool->programs.count > 0 };
	TRY(traced_code_reach(&job->trace.code, request, &job->reach, err));

	struct strv *unfound = &recording->unfound[tool - recording->project->manifest->tools];
	AUTO(strv_free) struct strv before = *unfound;
	*unfound = (struct strv){};
	STRV_EACH(name, &before)
		if (strv_contains(&wanted, name))
			strv_add(unfound, name);
	return 0;
}

static char *failure_of(const struct trace *trace, const struct tool_case *tool_case,
			const struct outcome *outcome)
{
	if (trace->failure || trace->unseen)
		return xstrdup(trace->failure ? trace->failure : trace->unseen);
	if (trace->complete || outcome_kind(outcome))
		return case_failure(tool_case, outcome);
	AUTO(free) char *ending = outcome_text(outcome);
	return xasprintf("the trace was cut short: %s", ending);
}

static int finish(void *context, size_t index, const struct outcome *outcome, struct error *err)
{
	struct recording *recording = context;
	const struct case_ref *at = &recording->cases[index];
	struct job *job = &recording->jobs[index];
	if (outcome->ending == ENDING_ENGINE) {
		AUTO(free) char *text = outcome_text(outcome);
		return error_set(err, -ECHILD, "%s, case %zu: %s", at->tool->name, at->number,
				 text);
	}
	trace_decode(&outcome->channel, &job->trace);
	if (job->trace.late_hot) {
		job->restarts++;
		return BATCH_AGAIN;
	}

	struct policy_input input = input_of(recording, index);
	AUTO(denials_free) struct denials guarded = {};
	denials_add_unintended(&guarded, &input, &job->trace.usage);
	AUTO(free) char *failure = failure_of(&job->trace, at->tool_case, outcome);
	problems_add(recording->problems, *at, MOVE(failure), &guarded);
	return recording->analyser && !recording->problems->count
		       ? find_reach(recording, index, outcome, err)
		       : 0;
}

/* In the manifest's order, so that the same case always gives a call its stack. */
static void gather(const struct recording *recording, struct recorded_tools *tools)
{
	const struct manifest *manifest = recording->project->manifest;
	tools->count = manifest->tool_count;
	tools->items = xcalloc(tools->count, sizeof(*tools->items));
	for (size_t i = 0; i < recording->count; i++) {
		struct recorded_tool *tool =
			&tools->items[recording->cases[i].tool - manifest->tools];
		const struct job *job = &recording->jobs[i];
		usage_merge(&tool->usage, &job->trace.usage);
		reach_merge(&tool->reach, &job->reach);
		tool->starts_programs |= job->trace.code.starts_programs;
	}
}

int record_cases(const struct project *project, const struct sandbox *sandbox, bool with_reach,
		 struct recorded_tools *tools, struct problems *problems, struct error *err)
{
	const struct manifest *manifest = project->manifest;
	TRY(manifest_check_parameters(manifest, err));
	AUTO(recording_free)
	struct recording recording = { project, sandbox, .problems = problems };
	recording.cases = cases_of(manifest, &recording.count);
	recording.jobs = xcalloc(recording.count, sizeof(*recording.jobs));
	recording.filters = xcalloc(filter_count(&recording), sizeof(struct filter *));
	recording.unfound = xcalloc(filter_count(&recording), sizeof(struct strv));
	struct batch batch = { "Recording", recording.count, &recording, start, finish };
	if (with_reach)
		recording.analyser = analyser_new((struct waiter){ batch_wait, &batch });
	for (size_t i = 0; with_reach && i < manifest->tool_count; i++)
		strv_append(&recording.unfound[i], &manifest->tools[i].programs);

	TRY(batch_run(sandbox->engine, &batch, err));
	for (size_t i = 0; !problems->count && i < manifest->tool_count; i++)
		if (recording.unfound[i].count)
			return error_set(err, -ENOENT,
					 MANIFEST_NAME
					 ": tools.%s.programs: the image has no program \"%s\"",
					 manifest->tools[i].name, recording.unfound[i].items[0]);
	gather(&recording, tools);
	return 0;
}

void recorded_tools_free(struct recorded_tools *tools)
{
	for (size_t i = 0; i < tools->count; i++) {
		usage_free(&tools->items[i].usage);
		reach_free(&tools->items[i].reach);
	}
	free(tools->items);
}
