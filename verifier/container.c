/* Inspects first, starts probes only if that is safe, and then has every check judge. */
#include "base/alloc.h"
#include "base/text.h"
#include "profile/seccomp/lint.h"
#include "verifier/checks/check.h"

#include <signal.h>

PRINTF_LIKE(4, 0)
static void say(struct gate_state *gate, enum status status, const char *layer, const char *format,
		va_list args)
{
	const struct check *check = gate->check;
	results_add(gate->results, check->id,
		    (struct result){ NULL, status, layer, xvasprintf(format, args),
				     check->risk ? check->risk : abilities[check->ability].risk,
				     check->fix });
}

void check_say(struct gate_state *gate, enum status status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say(gate, status, status == CHECK_PASS ? gate->check->layer : "none", format, args);
	va_end(args);
}

void check_say_layer(struct gate_state *gate, enum status status, const char *layer,
		     const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say(gate, status, layer, format, args);
	va_end(args);
}

const struct answer *check_attempt(struct gate_state *gate, char operation, const char *operand)
{
	const struct answer *answer = lane_answer(gate->control, operation, operand);
	if (!answer)
		check_say(gate, CHECK_NOT_RUN, "not run: %s",
			  gate->withheld ? gate->withheld : gate->control->failure);
	return answer;
}

const struct answer *check_answer(struct gate_state *gate, char operation, const char *operand)
{
	const struct answer *answer = check_attempt(gate, operation, operand);
	if (!answer || answer->reply.result >= 0)
		return answer;
	check_say(gate, CHECK_NOT_RUN, "not run: the probe got %s for %s",
		  errno_name((int)-answer->reply.result), operand ? operand : gate->check->id);
	return NULL;
}

int verify_check_id(const char *id, struct error *err)
{
	AUTO(strv_free) struct strv ids = { 0 };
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

void verify_adapt_command(struct run_command *command, struct strv *dropped)
{
	command_drop(command, "rm rmi replace attach sig-proxy workdir pull platform", NULL);
	command_drop(command,
		     "name detach tty publish publish-all restart cidfile " COMMAND_REPLACED,
		     dropped);
	/* A probe that the profile kills must not leave a core dump in the user's mount. */
	strv_add(&command->options, "--ulimit=core=0");
}

struct run {
	struct gate_state gate;
	struct evidence *evidence;
	struct lane *lanes; /* the control, then two for each trial */
	char *withheld;
};

static size_t lane_count(const struct run *run)
{
	return 1 + 2 * run->gate.job->trial_count;
}

static void run_free(struct run *run)
{
	for (size_t i = 0; i < run->gate.job->trial_count; i++) {
		filter_free(run->evidence[i].filter);
		free(run->evidence[i].unusable);
	}
	for (size_t i = 0; i < lane_count(run); i++)
		lane_free(&run->lanes[i]);
	inspection_free(&run->gate.inspection);
	free(run->evidence);
	free(run->lanes);
	free(run->withheld);
}
AUTO_VALUE(struct run, run_free)

/* Moves to the next check that is to be made; start with gate->check NULL. */
static bool next_check(struct gate_state *gate)
{
	do
		gate->check = gate->check ? gate->check + 1 : checks;
	while (gate->check < checks + check_count && gate->job->only &&
	       !text_equal(gate->check->id, gate->job->only));
	if (gate->check == checks + check_count)
		gate->check = NULL;
	return gate->check != NULL;
}

static int inspect(struct run *run, struct error *err)
{
	struct gate_state *gate = &run->gate;
	struct sandbox sandbox = gate->job->sandbox;
	AUTO(strv_free) struct strv argv = { 0 }, exposed = { 0 };
	probe_prepare(&sandbox, &argv);
	sandbox.seccomp = sandbox.command ? NULL : SECCOMP_NONE;
	TRY(container_inspect(&sandbox, &gate->inspection, err));

	while (next_check(gate)) {
		if (gate->check->inspect)
			gate->check->inspect(gate);
		const struct result *result = results_find(gate->results, gate->check->id);
		if (result && result->status == CHECK_FAIL && (gate->check->traits & EXPOSES_HOST))
			strv_add(&exposed, gate->check->id);
	}
	AUTO(free) char *list = strv_join(&exposed, ", ");
	if (exposed.count)
		gate->withheld = run->withheld = xasprintf(
			"the container was not started, since it could touch the host (%s)", list);
	return 0;
}

static char *explain_unusable(const struct evidence *evidence, unsigned needs, const char *symptom)
{
	AUTO(strv_free) struct strv missing = { 0 };
	filter_missing(evidence->filter, needs, &missing);
	AUTO(free) char *names = strv_join(&missing, ", ");
	if (!missing.count && !symptom)
		return NULL;
	return xasprintf("%s cannot start a container%s%s%s%s",
			 evidence->trial->label ? evidence->trial->label : "the profile",
			 missing.count ? ": it lacks " : "", names, symptom ? ": " : "",
			 symptom ? symptom : "");
}

static void compile(const struct gate_state *gate, struct evidence *evidence)
{
	struct error err;
	if (inspection_filter(&gate->inspection, gate->job->sandbox.engine,
			      evidence->trial->profile, &evidence->filter, &err) < 0)
		evidence->unusable = xasprintf(
			"the runtime refuses %s: %s",
			evidence->trial->label ? evidence->trial->label : "the profile", err.text);
	/* Not tried, since without these runc fails at best, and at worst spins or hangs. */
	else if (gate->job->sandbox.engine->runtime == RUNTIME_RUNC ||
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

/* A call that will be killed is made in a child if it can be; else x32 gets the second lane. */
static void plan_trial(struct gate_state *gate, struct evidence *evidence)
{
	AUTO(free) struct call *calls = NULL;
	size_t count = 0;
	while (next_check(gate))
		if (gate->check->ask == ask_calls)
			check_probes(gate->check, &calls, &count);

	bool forks = can_fork(evidence->filter);
	strv_addf(&evidence->lanes[0].operations, "%c", OP_HELLO);
	for (size_t i = 0; i < count; i++) {
		uint32_t verdict = filter_verdict(evidence->filter, &calls[i]);
		bool fatal =
			action_of(verdict)->reach == REACH_REFUSED && verdict_errno(verdict) < 0;
		AUTO(free) char *operation = operation_call(&calls[i], fatal && forks);
		strv_add_unique(
			&evidence->lanes[fatal && !forks && calls[i].abi == ABI_X32].operations,
			operation);
	}
	evidence->lanes[0].seccomp = evidence->lanes[1].seccomp = evidence->trial->profile;
}

static int probe(struct run *run, struct error *err)
{
	struct gate_state *gate = &run->gate;
	gate->control->seccomp = SECCOMP_NONE;
	while (next_check(gate))
		if (gate->check->ask)
			gate->check->ask(gate, &gate->control->operations);
	for (size_t i = 0; i < gate->job->trial_count; i++)
		if (!run->evidence[i].unusable)
			plan_trial(gate, &run->evidence[i]);
	TRY(lanes_run(&gate->job->sandbox, run->lanes, lane_count(run), err));
	if (gate->control->failure && !gate->control->started)
		return error_set(err, -ECHILD, "cannot start the probe: %s",
				 gate->control->failure);

	unsigned needs =
		START_ANY | (gate->inspection.no_new_privileges ? 0 : START_BARE) |
		(gate->job->sandbox.command ? command_start_needs(gate->job->sandbox.command) : 0);
	for (struct evidence *each = run->evidence; each < run->evidence + gate->job->trial_count;
	     each++)
		if (!each->unusable && !each->lanes[0].started)
			each->unusable = explain_unusable(each, needs, each->lanes[0].failure);
	return 0;
}

static void judge(struct run *run)
{
	struct gate_state *gate = &run->gate;
	while (next_check(gate)) {
		size_t times = gate->check->traits & EACH_PROFILE ? gate->job->trial_count : 1;
		for (size_t i = 0; gate->check->judge && i < times; i++) {
			gate->evidence = &run->evidence[i];
			gate->check->judge(gate);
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
		.gate = { job, job->expected ? *job->expected : job->sandbox.limits,
			  .results = results },
	};
	run.evidence = xcalloc(job->trial_count, sizeof(*run.evidence));
	run.gate.control = run.lanes = xcalloc(lane_count(&run), sizeof(*run.lanes));
	TRY(inspect(&run, err));
	for (size_t i = 0; i < job->trial_count; i++) {
		run.evidence[i] =
			(struct evidence){ &job->trials[i], .lanes = &run.lanes[1 + 2 * i] };
		compile(&run.gate, &run.evidence[i]);
	}
	if (!run.withheld)
		TRY(probe(&run, err));
	judge(&run);
	put_in_order(results, earlier);
	return 0;
}
