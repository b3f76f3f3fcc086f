#include "auditor/audit.h"

#include "base/alloc.h"
#include "profile/seccomp/lint.h"
#include "project/write.h"
#include "sandbox/guest_paths.h"
#include "tracer/command_trace.h"

#include <signal.h>
#include <string.h>

/* The runtime makes these before the tracer exists, so they come from the evaluator. */
static void note_runtime_needs(struct audit *audit, const struct filter *filter, unsigned needs)
{
	AUTO(strv_free) struct strv newer = {}, inits = {};
	filter_missing(filter, START | (needs & ~(unsigned)START_BARE_CRUN), &audit->runtime_needs);
	filter_missing(filter, START_NEWER | START_SOMETIMES, &newer);
	filter_missing(filter, needs & START_INIT ? START_SOME_INITS : 0, &inits);
	AUTO(free) char *inits_list = strv_join(&inits, ", ");
	AUTO(free) char *fatal_list = strv_join(&audit->runtime_needs, ", ");
	AUTO(free) char *newer_list = strv_join(&newer, ", ");
	if (audit->runtime_needs.count)
		strv_addf(&audit->notes,
			  "outside this audit the container cannot start: the runtime itself needs "
			  "%s",
			  fatal_list);
	if (newer.count)
		strv_addf(&audit->notes, "a newer or busy runc may fail to start it without %s",
			  newer_list);
	if (inits.count)
		strv_addf(&audit->notes, "the engine's init process may fail without %s",
			  inits_list);
}

static void note_ending(struct audit *audit, int status, const char *trouble)
{
	const char *signal = status > 128 ? sigabbrev_np(status - 128) : NULL;
	audit->status = status;
	if (trouble)
		strv_addf(&audit->notes, "%s; a denial with a high count may be a loop of retries",
			  trouble);
	else if (status == 128 + SIGSYS)
		strv_add(&audit->notes,
			 "the profile killed the workload, at the call marked kill or trap");
	else if (signal)
		strv_addf(&audit->notes,
			  "the workload crashed with SIG%s; many programs abort on an errno "
			  "that they do not expect",
			  signal);
	else if (status)
		strv_addf(&audit->notes, "the workload ended with exit status %d", status);
}

/* libc tries clone3 for every thread; listing that as a denial would bury the rest. */
static bool is_routine(const struct sighting *denial, enum denial_kind kind)
{
	return kind == DENIAL_LOOK_UP && verdict_errno(denial->verdict) == ENOSYS &&
	       denial->row->older;
}

/* A run that a limit has cut short may have had more to show. */
static void sort_denials(struct audit *audit, const struct policy_input *input,
			 const struct trace *trace, bool cut_short)
{
	const struct usage *refused = &trace->usage;
	strv_add(&audit->notes, trace->unseen);
	audit->ok = !audit->runtime_needs.count && !trace->unseen && !cut_short;
	for (int rank = DENIAL_GUARDED; rank >= 0; rank--) {
		enum denial_kind wanted = (enum denial_kind)rank;
		for (size_t i = 0; i < refused->count; i++) {
			const struct sighting *seen = &refused->items[i];
			if (denial_classify(input, seen) != wanted)
				continue;
			if (is_routine(seen, wanted))
				strv_add_unique(&audit->fallbacks, seen->row->name);
			else
				denials_add(&audit->denials, input, seen);
			audit->ok &= wanted < DENIAL_MISSING;
		}
	}
}

/* A moved image or an edited profile is only a note: an audit is how people see its effect. */
static int compile_for_tool(struct audit *audit, const char *tool, const char *profile,
			    struct filter **out, struct error *err)
{
	struct project_sandbox *box = &audit->box;
	AUTO(free) char *own = NULL;
	int r = profile ? 0 : project_read_profile(box->project, tool, &own, err);
	if (r < 0 && !own)
		return r;
	if (r < 0)
		strv_add(&audit->notes, err->text);
	if (box->project->lock && project_sandbox_check_image(box, err) < 0)
		strv_add(&audit->notes, err->text);
	struct engine_model model = engine_model_of(box->engine);
	return filter_from_text(profile ? profile : own, &model, out, err);
}

static int judge_call(struct audit *audit, const char *tool, const struct outcome *outcome,
		      struct error *err)
{
	AUTO(trace_free) struct trace trace = {};
	AUTO(free) char *ending = outcome_text(outcome);
	trace_decode(&outcome->channel, &trace);
	if (trace.failure || outcome->ending == ENDING_ENGINE ||
	    (!trace.complete && !outcome_kind(outcome)))
		return error_set(err, -ECHILD, "%s", trace.failure ? trace.failure : ending);
	audit->has_result = true;
	audit->result = tool_result_of(outcome);
	note_ending(audit, outcome->status ? outcome->status : audit->result.exit,
		    outcome_kind(outcome) ? ending : NULL);
	struct policy_input input = project_policy_input(audit->box.project, tool);
	sort_denials(audit, &input, &trace, outcome_kind(outcome));
	return 0;
}

static int audit_tool(const struct audit_request *request, const char *profile, struct audit *audit,
		      struct error *err)
{
	const struct call_request *call = &request->call;
	struct project_sandbox *box = &audit->box;
	const struct tool *tool;
	AUTO(free) char *args = NULL;

	unsigned needs = (profile ? 0 : NEED_LOCK) | (request->allow_reason ? NEED_WRITE : 0);
	TRY(project_open(call->dir, needs, &box->project, err));
	TRY(manifest_callable(box->project->manifest, call->tool, &tool, err));
	TRY(protocol_read_args(call, tool, &args, err));
	if (call->work.path)
		TRY(workdir_open(call->work, &audit->work, err));
	TRY(project_sandbox_open_engine(box, call->engine, false, err));

	AUTO(filter_free) struct filter *filter = NULL;
	TRY(compile_for_tool(audit, tool->name, profile, &filter, err));
	note_runtime_needs(audit, filter, 0);

	struct sandbox sandbox = project_sandbox_for_call(box, tool->name, &audit->work);
	AUTO(container_release) struct container *container = NULL;
	TRY(trace_start(&sandbox, &(struct trace_plan){ filter }, &container, err));
	protocol_send(container, tool, args);
	TRY(container_wait(container, err));
	return judge_call(audit, tool->name, &container->outcome, err);
}

/* Asks the engine which profile and capabilities the command would get. */
static int compile_for_command(struct audit *audit, const struct run_command *command,
			       const char *profile, struct filter **out, struct error *err)
{
	struct project_sandbox *box = &audit->box;
	AUTO(command_free) struct run_command idle = {};
	strv_append(&idle.options, &command->options);
	command_drop(&idle, TEXTS("name", "cidfile"), NULL);
	command_drop(&idle, command_replaced_options, NULL);
	TRY(engine_resolve(box->engine, command->image, ".", &box->image, err));
	strv_add(&box->entrypoint, GUEST_BIN "/tracer");

	AUTO(inspection_free) struct inspection inspection = {};
	TRY(container_inspect(
		&(struct sandbox){ box->engine, box->image, &idle, .argv = &box->entrypoint },
		&inspection, err));
	if (!profile && !inspection.seccomp)
		strv_add(&audit->notes,
			 "the command names no profile, so snug's copy of Docker's current "
			 "default was used");
	return inspection_filter(&inspection, box->engine, profile, out, err);
}

static int audit_command(const struct audit_request *request, const char *profile,
			 struct audit *audit, struct error *err)
{
	AUTO(command_free) struct run_command command = {};
	AUTO(filter_free) struct filter *filter = NULL;
	TRY(command_trace_prepare(request->command, request->call.engine.feedback, &command,
				  &audit->box.engine, err));
	TRY(compile_for_command(audit, &command, profile, &filter, err));
	note_runtime_needs(audit, filter, command_start_needs(&command));

	AUTO(command_trace_free) struct command_trace traced = {};
	TRY(command_trace_in_container(audit->box.engine, &command, (struct trace_plan){ filter },
				       request->stdio, &traced, err));
	note_ending(audit, traced.trace.stopping ? 0 : traced.status, traced.trouble);
	sort_denials(audit, &(struct policy_input){ ABI_NATIVE }, &traced.trace, traced.trouble);
	return 0;
}

static int allow_missing(struct audit *audit, const char *reason, struct error *err)
{
	for (size_t i = 0; i < audit->denials.count; i++) {
		const struct denial *denial = &audit->denials.items[i];
		if (denial->kind == DENIAL_GUARDED)
			strv_addf(&audit->notes,
				  "%s is guarded and was not added: only a person may",
				  denial->seen.row->name);
		if (denial->kind != DENIAL_MISSING || !denial->has_remedy)
			continue;
		AUTO(json_object_put)
		struct json_object *entry = manifest_entry_for(denial, reason);
		strv_add_unique(&audit->added, json_spaced(entry));
	}
	STRV_EACH(entry, &audit->added)
		strv_addf(&audit->notes, "added to \"allow\" in snug.json: %s", entry);
	return audit->added.count ? project_add_allow(audit->box.project, &audit->added, err) : 0;
}

int audit_run(const struct audit_request *request, struct audit *out, struct error *err)
{
	AUTO(free) char *profile = NULL;
	if (request->profile)
		TRY(profile_read_text(request->profile, &profile, err));
	if (request->command->count)
		return audit_command(request, profile, out, err);
	TRY(audit_tool(request, profile, out, err));
	return request->allow_reason ? allow_missing(out, request->allow_reason, err) : 0;
}

void audit_free(struct audit *audit)
{
	tool_result_free(&audit->result);
	denials_free(&audit->denials);
	strv_free(&audit->fallbacks);
	strv_free(&audit->runtime_needs);
	strv_free(&audit->added);
	strv_free(&audit->notes);
	project_sandbox_close(&audit->box);
	workdir_release(&audit->work);
}
