/* Inspects first, starts probes only if that is safe, and then has every check judge. */
#include "base/alloc.h"
#include "base/text.h"
#include "profile/seccomp/lint.h"
#include "verifier/checks/check.h"

#include <signal.h>

struct run {
	struct check_context context;
	struct evidence *evidence;
	struct probe_run *probes; /* the control, then two for each tested profile */
	char *withheld;
};

static size_t probe_count(const struct run *run)
{
	return 1 + 2 * run->context.job->tested_count;
}

static void run_free(struct run *run)
{
	for (size_t i = 0; i < run->context.job->tested_count; i++) {
		filter_free(run->evidence[i].filter);
		free(run->evidence[i].unusable);
	}
	for (size_t i = 0; i < probe_count(run); i++)
		probe_run_free(&run->probes[i]);
	inspection_free(&run->context.inspection);
	free(run->evidence);
	free(run->probes);
	free(run->withheld);
}
AUTO_VALUE(struct run, run_free)

/* Moves to the next check that is to be made; start with context->check NULL. */
static bool next_check(struct check_context *context)
{
	do
		context->check = context->check ? context->check + 1 : checks;
	while (context->check < checks + check_count && context->job->only &&
	       !text_equal(context->check->id, context->job->only));
	if (context->check == checks + check_count)
		context->check = NULL;
	return context->check != NULL;
}

static int inspect(struct run *run, struct error *err)
{
	struct check_context *context = &run->context;
	struct sandbox sandbox = context->job->sandbox;
	AUTO(strv_free) struct strv argv = {}, exposed = {};
	probe_prepare(&sandbox, &argv);
	sandbox.seccomp = sandbox.command ? NULL : SECCOMP_NONE;
	TRY(container_inspect(&sandbox, &context->inspection, err));

	while (next_check(context)) {
		if (context->check->inspect)
			context->check->inspect(context);
		const struct result *result = results_find(context->results, context->check->id);
		if (result && result->status == CHECK_FAIL &&
		    (context->check->traits & EXPOSES_HOST))
			strv_add(&exposed, context->check->id);
	}
	AUTO(free) char *list = strv_join(&exposed, ", ");
	if (exposed.count)
		context->withheld = run->withheld = xasprintf(
			"the container was not started, since it could touch the host (%s)", list);
	return 0;
}

static char *explain_unusable(const struct evidence *evidence, unsigned needs, const char *symptom)
{
	AUTO(strv_free) struct strv missing = {};
	filter_missing(evidence->filter, needs, &missing);
	AUTO(free) char *names = strv_join(&missing, ", ");
	if (!missing.count && !symptom)
		return NULL;
	return xasprintf("%s cannot start a container%s%s%s%s",
			 evidence->tested->label ? evidence->tested->label : "the profile",
			 missing.count ? ": it lacks " : "", names, symptom ? ": " : "",
			 symptom ? symptom : "");
}

static void compile(const struct check_context *context, struct evidence *evidence)
{
	struct error err;
	if (inspection_filter(&context->inspection, context->job->sandbox.engine,
			      evidence->tested->profile, &evidence->filter, &err) < 0)
		evidence->unusable =
			xasprintf("the runtime refuses %s: %s",
				  evidence->tested->label ? evidence->tested->label : "the profile",
				  err.text);
	/* Not tried, since without these runc fails at best, and at worst spins or hangs. */
	else if (engine_model_of(context->job->sandbox.engine).runtime == RUNTIME_RUNC ||
		 !explore_admits_name(evidence->filter, ABI_NATIVE, "exit_group"))
		evidence->unusable = explain_unusable(evidence, START, NULL);
}

static bool can_fork(const struct filter *filter)
{
	struct call clone = { ABI_NATIVE, .args = { SIGCHLD } };
	return abi_call_number(ABI_NATIVE, "clone", &clone.number) &&
	       verdict_allows(filter_verdict(filter, &clone)) &&
	       explore_admits_name(filter, ABI_NATIVE, "wait4");
}

/* A call that will be killed is made in a child if it can be; else x32 gets the second run. */
static void plan_probes(struct check_context *context, struct evidence *evidence)
{
	AUTO(free) struct call *calls = NULL;
	size_t count = 0;
	while (next_check(context))
		if (context->check->ask == ask_calls)
			check_probes(context->check, &calls, &count);

	bool forks = can_fork(evidence->filter);
	strv_addf(&evidence->probes[0].operations, "%c", OP_HELLO);
	for (size_t i = 0; i < count; i++) {
		uint32_t verdict = filter_verdict(evidence->filter, &calls[i]);
		bool fatal = action_of(verdict)->passage == PASSAGE_REFUSED &&
			     verdict_errno(verdict) < 0;
		AUTO(free) char *operation = operation_call(&calls[i], fatal && forks);
		strv_add_unique(
			&evidence->probes[fatal && !forks && calls[i].abi == ABI_X32].operations,
			operation);
	}
	evidence->probes[0].seccomp = evidence->probes[1].seccomp = evidence->tested->profile;
}

static int run_probes(struct run *run, struct error *err)
{
	struct check_context *context = &run->context;
	context->control->seccomp = SECCOMP_NONE;
	while (next_check(context))
		if (context->check->ask)
			context->check->ask(context, &context->control->operations);
	for (size_t i = 0; i < context->job->tested_count; i++)
		if (!run->evidence[i].unusable)
			plan_probes(context, &run->evidence[i]);
	TRY(probes_run(&context->job->sandbox, run->probes, probe_count(run), err));
	if (context->control->failure && !context->control->started)
		return error_set(err, -ECHILD, "cannot start the probe: %s",
				 context->control->failure);

	unsigned needs =
		START_ANY | (context->inspection.no_new_privileges ? 0 : START_BARE) |
		(context->job->sandbox.command ? command_start_needs(context->job->sandbox.command)
					       : 0);
	for (struct evidence *each = run->evidence;
	     each < run->evidence + context->job->tested_count; each++)
		if (!each->unusable && !each->probes[0].started)
			each->unusable = explain_unusable(each, needs, each->probes[0].failure);
	return 0;
}

static void judge(struct run *run)
{
	struct check_context *context = &run->context;
	while (next_check(context)) {
		size_t times =
			context->check->traits & EACH_PROFILE ? context->job->tested_count : 1;
		for (size_t i = 0; context->check->judge && i < times; i++) {
			context->evidence = &run->evidence[i];
			context->check->judge(context);
		}
	}
}

/* Results came in as they were reached; they are shown in the table's order. */
static void put_in_order(struct results *results, size_t from)
{
	for (size_t i = 0; i < check_count; i++) {
		const struct result *found = results_find(results, checks[i].id);
		if (!found)
			continue;
		struct result moved = *found;
		results->items[found - results->items] = results->items[from];
		results->items[from++] = moved;
	}
}

int verify_container(const struct verification *job, struct results *results, struct error *err)
{
	size_t earlier = results->count;
	AUTO(run_free)
	struct run run = {
		.context = { job, job->expected ? *job->expected : job->sandbox.limits,
			     .results = results },
	};
	run.evidence = xcalloc(job->tested_count, sizeof(*run.evidence));
	run.context.control = run.probes = xcalloc(probe_count(&run), sizeof(*run.probes));
	TRY(inspect(&run, err));
	for (size_t i = 0; i < job->tested_count; i++) {
		run.evidence[i] =
			(struct evidence){ &job->tested[i], .probes = &run.probes[1 + 2 * i] };
		compile(&run.context, &run.evidence[i]);
	}
	if (!run.withheld)
		TRY(run_probes(&run, err));
	judge(&run);
	put_in_order(results, earlier);
	return 0;
}
