#include "base/alloc.h"
#include "sandbox/batch.h"
#include "tracer/case_run.h"
#include "tracer/record_cases.h"
#include "tracer/trace.h"

#include <string.h>

struct job {
	bool auditing; /* the untraced run is over */
	char *failure;
};

struct replay {
	const struct project *project;
	const struct sandbox *sandbox;
	char *const *profiles;
	bool audit_all;
	struct case_ref *cases;
	struct job *jobs;
	size_t count;
	struct filter **filters; /* for each tool, compiled on demand */
	struct problems *problems;
};

static void replay_free(struct replay *replay)
{
	for (size_t i = 0; i < replay->count; i++)
		free(replay->jobs[i].failure);
	for (size_t i = 0; i < replay->project->manifest->tool_count; i++)
		filter_free(replay->filters[i]);
	free(replay->filters);
	free(replay->jobs);
	free(replay->cases);
}
AUTO_VALUE(struct replay, replay_free)

static int start(void *context, size_t index, struct container **out, struct error *err)
{
	struct replay *replay = context;
	const struct case_ref *at = &replay->cases[index];
	size_t tool = (size_t)(at->tool - replay->project->manifest->tools);
	struct sandbox sandbox = *replay->sandbox;
	sandbox.seccomp = replay->profiles[tool];
	if (!sandbox.seccomp)
		return 0;
	struct policy_input input = project_policy_input(replay->project, at->tool->name);
	case_prepare(&sandbox, &input, at->tool_case);

	if (replay->jobs[index].auditing) {
		struct engine_model model = engine_model_of(sandbox.engine);
		if (!replay->filters[tool])
			TRY(filter_from_text(sandbox.seccomp, &model, &replay->filters[tool], err));
		TRY(trace_start(&sandbox, &(struct trace_plan){ replay->filters[tool] }, out, err));
	} else {
		TRY(container_start(&sandbox, out, err));
	}
	case_send(*out, at->tool, at->tool_case);
	return 0;
}

static int finish(void *context, size_t index, const struct outcome *outcome, struct error *err)
{
	(void)err;
	struct replay *replay = context;
	const struct case_ref *at = &replay->cases[index];
	struct job *job = &replay->jobs[index];
	struct policy_input input = project_policy_input(replay->project, at->tool->name);
	if (!job->auditing) {
		job->auditing = true;
		job->failure = case_failure(at->tool_case, outcome);
		if (job->failure && policy_input_writable(&input) == WRITABLE_SCRATCH &&
		    strstr(job->failure, strerror(EROFS))) {
			AUTO(free) char *failure = job->failure;
			job->failure = xasprintf("%s; " WORK_PATH
						 " is read-only until change-files is allowed",
						 failure);
		}
		return job->failure || replay->audit_all ? BATCH_AGAIN : 0;
	}

	AUTO(trace_free) struct trace trace = {};
	AUTO(denials_free) struct denials denials = {};
	trace_decode(&outcome->channel, &trace);
	denials_add_unintended(&denials, &input, &trace.usage);
	if ((!trace.complete || trace.unseen) && !job->failure) {
		AUTO(free) char *ending = outcome_text(outcome);
		job->failure = xasprintf("could not be watched for denials: %s",
					 trace.failure	? trace.failure
					 : trace.unseen ? trace.unseen
							: ending);
	}
	problems_add(replay->problems, *at, MOVE(job->failure), &denials);
	return 0;
}

int replay_cases(const struct project *project, const struct sandbox *sandbox,
		 char *const *profiles, bool audit_all, struct problems *problems,
		 struct error *err)
{
	AUTO(replay_free)
	struct replay replay = { project, sandbox, profiles, audit_all, .problems = problems };
	replay.cases = cases_of(project->manifest, &replay.count);
	replay.jobs = xcalloc(replay.count, sizeof(*replay.jobs));
	replay.filters = xcalloc(project->manifest->tool_count, sizeof(struct filter *));
	struct batch batch = { "Replaying", replay.count, &replay, start, finish };
	return batch_run(sandbox->engine, &batch, err);
}
