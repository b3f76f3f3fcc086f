#include "tracer/record_cases.h"

#include "base/alloc.h"
#include "sandbox/batch.h"
#include "sandbox/engines/driver.h"
#include "tracer/case_run.h"
#include "tracer/trace.h"

#define RESTARTS_MAX 6

struct job {
	struct trace trace;
	bool with_optional;
	unsigned restarts;
};

struct recording {
	const struct project *project;
	const struct sandbox *sandbox;
	struct case_ref *cases;
	struct job *jobs;
	size_t count;
	/* Compiled on demand: two for each tool, then two that tools without own entries share. */
	struct filter **filters;
	struct problems *problems;
};

static size_t filter_count(const struct recording *recording)
{
	return 2 * (recording->project->manifest->tool_count + 1);
}

static void recording_free(struct recording *recording)
{
	for (size_t i = 0; i < recording->count; i++)
		trace_free(&recording->jobs[i].trace);
	for (size_t i = 0; i < filter_count(recording); i++)
		filter_free(recording->filters[i]);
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
	struct filter **filter = &recording->filters[2 * owner + job->with_optional];
	if (!*filter)
		TRY(recording_filter(&input, job->with_optional, filter, err));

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

static bool was_refused_optional(const struct usage *usage)
{
	for (size_t i = 0; i < usage->count; i++) {
		const struct sighting *seen = &usage->items[i];
		if (sighting_denied(seen) && seen->row && (seen->row->traits & OPTIONAL))
			return true;
	}
	return false;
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
	AUTO(denials_free) struct denials guarded = { 0 };
	denials_add_unintended(&guarded, &input, &job->trace.usage);
	AUTO(free) char *failure = failure_of(&job->trace, at->tool_case, outcome);
	/* The case may be one that has no fallback for an optional call. */
	if (failure && !guarded.count && !job->with_optional && job->trace.complete &&
	    was_refused_optional(&job->trace.usage)) {
		trace_free(&job->trace);
		job->with_optional = true;
		return BATCH_AGAIN;
	}
	problems_add(recording->problems, *at, MOVE(failure), &guarded);
	return 0;
}

int record_cases(const struct project *project, const struct sandbox *sandbox, bool exact,
		 struct usages *usages, struct problems *problems, struct error *err)
{
	AUTO(recording_free)
	struct recording recording = { project, sandbox, .problems = problems };
	recording.cases = cases_of(project->manifest, &recording.count);
	recording.jobs = xcalloc(recording.count, sizeof(*recording.jobs));
	recording.filters = xcalloc(filter_count(&recording), sizeof(struct filter *));
	for (size_t i = 0; i < recording.count; i++)
		recording.jobs[i].with_optional = exact;

	struct batch batch = { "Recording", recording.count, &recording, start, finish };
	TRY(batch_run(sandbox->engine, &batch, err));
	usages->count = project->manifest->tool_count;
	usages->items = xcalloc(usages->count, sizeof(*usages->items));
	/* In the manifest's order, so that the same case always gives a call its stack. */
	for (size_t i = 0; i < recording.count; i++)
		usage_merge(&usages->items[recording.cases[i].tool - project->manifest->tools],
			    &recording.jobs[i].trace.usage);
	return 0;
}

void usages_free(struct usages *usages)
{
	for (size_t i = 0; i < usages->count; i++)
		usage_free(&usages->items[i]);
	free(usages->items);
}
