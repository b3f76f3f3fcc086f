#include "cli/verbs/audit.h"

#include "base/alloc.h"
#include "base/text.h"
#include "profile/seccomp/lint.h"
#include "project/write.h"
#include "sandbox/guests.h"
#include "sandbox/protocol.h"
#include "sandbox/work/workdir.h"
#include "tracer/command_trace.h"

#include <signal.h>

struct audit {
	struct project_sandbox box;
	struct policy_input input;
	struct filter *filter;
	struct trace trace;
	struct strv notes;
	struct json_object *result;
	struct tool_result answer;
	bool unstartable;
};

static void audit_free(struct audit *audit)
{
	filter_free(audit->filter);
	trace_free(&audit->trace);
	strv_free(&audit->notes);
	json_object_put(audit->result);
	tool_result_free(&audit->answer);
	project_sandbox_close(&audit->box);
}
AUTO_VALUE(struct audit, audit_free)

/* The runtime makes these before the tracer exists, so they come from the evaluator. */
static void note_runtime_needs(struct audit *audit, unsigned needs)
{
	AUTO(strv_free) struct strv fatal = { 0 }, newer = { 0 };
	filter_missing(audit->filter, START | (needs & ~(unsigned)START_BARE_CRUN), &fatal);
	filter_missing(audit->filter, START_NEWER | START_SOMETIMES, &newer);
	AUTO(free)
	char *fatal_list = strv_join(&fatal, ", "), *newer_list = strv_join(&newer, ", ");
	audit->unstartable = fatal.count > 0;
	json_set(audit->result, "runtime_needs", json_texts(&fatal));
	if (fatal.count)
		strv_addf(&audit->notes,
			  "outside this audit the container cannot start: the runtime itself "
			  "needs %s",
			  fatal_list);
	if (newer.count)
		strv_addf(&audit->notes, "a newer or busy runc may fail to start it without %s",
			  newer_list);
}

static void note_ending(struct audit *audit, int status, const char *trouble)
{
	const char *signal = status > 128 ? sigabbrev_np(status - 128) : NULL;
	json_set_int(audit->result, "status", status);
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

static int audit_tool(const struct invocation *call, const char *profile, struct audit *audit,
		      struct error *err)
{
	struct project_sandbox *box = &audit->box;
	const struct tool *tool;
	AUTO(json_object_put) struct json_object *args = NULL;
	AUTO(free) char *own = NULL, *work = NULL;
	unsigned needs = (profile ? 0 : NEED_LOCK) | (flag_value(call, "allow") ? NEED_WRITE : 0);
	TRY(project_open(call->dir, needs, &box->project, err));
	TRY(manifest_callable(box->project->manifest, call->args.items[0], &tool, err));
	struct call_request request = call_request_of(call);
	TRY(protocol_read_args(&request, &args, err));
	if (flag_value(call, "work"))
		TRY(workdir_adopt(flag_value(call, "work"), &work, err));
	TRY(project_sandbox_open_engine(box, engine_choice_of(call), false, err));

	/* An audit is how people find out what a moved image or an edited profile does. */
	int r = profile ? 0 : project_read_profile(box->project, tool->name, &own, err);
	if (r < 0 && !own)
		return r;
	if (r < 0)
		strv_add(&audit->notes, err->text);
	if (box->project->lock && project_sandbox_check_image(box, err) < 0)
		strv_add(&audit->notes, err->text);
	engine_add_to_json(box->engine, audit->result);
	struct engine_model model = engine_model_of(box->engine);
	TRY(filter_from_text(profile ? profile : own, &model, &audit->filter, err));
	audit->input = project_policy_input(box->project, tool->name);
	note_runtime_needs(audit, 0);

	struct sandbox sandbox = box->sandbox;
	sandbox.work = work;
	AUTO(container_release) struct container *container = NULL;
	TRY(trace_start(&sandbox, &(struct trace_plan){ audit->filter }, &container, err));
	protocol_send(container, tool->name, args);
	TRY(container_wait(container, err));

	const struct outcome *outcome = &container->outcome;
	AUTO(free) char *ending = outcome_text(outcome);
	trace_decode(&outcome->channel, &audit->trace);
	if (audit->trace.failure || outcome->ending == ENDING_ENGINE ||
	    (!audit->trace.complete && !outcome_kind(outcome)))
		return error_set(err, -ECHILD, "%s",
				 audit->trace.failure ? audit->trace.failure : ending);
	audit->answer = protocol_result(outcome);
	json_set(audit->result, "result", tool_result_to_json(&audit->answer));
	note_ending(audit, outcome->status, outcome_kind(outcome) ? ending : NULL);
	return 0;
}

/* Asks the engine which profile and capabilities the command would get. */
static int find_filter(const struct run_command *command, const char *profile, struct audit *audit,
		       struct error *err)
{
	struct project_sandbox *box = &audit->box;
	AUTO(command_free) struct run_command idle = { 0 };
	strv_append(&idle.options, &command->options);
	command_drop(&idle, TEXTS("name", "cidfile"), NULL);
	command_drop(&idle, command_replaced_options, NULL);
	TRY(engine_resolve(box->engine, command->image, ".", &box->image, err));
	strv_add(&box->entrypoint, GUEST_BIN "/tracer");

	AUTO(inspection_free) struct inspection inspection = { 0 };
	TRY(container_inspect(
		&(struct sandbox){ box->engine, box->image, &idle, .argv = &box->entrypoint },
		&inspection, err));
	if (!profile && !inspection.seccomp)
		strv_add(&audit->notes,
			 "the command names no profile, so snug's copy of Docker's current "
			 "default was used");
	return inspection_filter(&inspection, box->engine, profile, &audit->filter, err);
}

static int audit_command(const struct invocation *call, const char *profile, struct audit *audit,
			 struct error *err)
{
	AUTO(command_free) struct run_command command = { 0 };
	AUTO(strv_free) struct strv dropped = { 0 };
	TRY(command_parse(&call->command, &command, err));
	command_trace_adapt(&command, &dropped);
	note_dropped(&dropped);
	audit->box.engine = engine_for_command(&command, out_feedback);
	engine_add_to_json(audit->box.engine, audit->result);
	TRY(find_filter(&command, profile, audit, err));
	note_runtime_needs(audit, command_start_needs(&command));

	AUTO(command_trace_free) struct command_trace traced = { 0 };
	TRY(command_trace_in_container(audit->box.engine, &command,
				       (struct trace_plan){ audit->filter }, workload_stdio(call),
				       &traced, err));
	usage_merge(&audit->trace.usage, &traced.trace.usage);
	note_ending(audit, traced.trace.stopping ? 0 : traced.status, traced.trouble);
	return 0;
}

/* libc tries several newer calls in every program; listing each as a denial would bury the rest. */
static bool is_routine(const struct sighting *denial, enum denial_kind kind)
{
	return kind == DENIAL_LOOK_UP && verdict_errno(denial->verdict) == ENOSYS &&
	       (denial->row->older || !ability_guarded(denial->row->ability));
}

/* Returns how many need a decision. `entries` gets the allow entries for the unguarded ones. */
static size_t sort_denials(struct audit *audit, const char *reason, struct strv *entries)
{
	struct json_object *denials = json_set_array(audit->result, "denials");
	AUTO(strv_free) struct strv fallbacks = { 0 };
	size_t open = 0;
	for (enum denial_kind wanted = DENIAL_GUARDED + 1; wanted-- > 0;) {
		for (size_t i = 0; i < audit->trace.usage.count; i++) {
			const struct sighting *denial = &audit->trace.usage.items[i];
			if (denial_classify(&audit->input, denial) != wanted)
				continue;
			if (is_routine(denial, wanted))
				strv_add_unique(&fallbacks, denial->row->name);
			else
				json_push(denials, denial_to_json(denial, &audit->input));
			open += wanted >= DENIAL_MISSING;
			if (wanted != DENIAL_MISSING || !reason || !denial->row)
				continue;
			AUTO(json_object_put)
			struct json_object *entry =
				access_entry_suggest(denial, audit->input.tool, reason);
			strv_add_unique(entries, json_spaced(entry));
		}
	}
	json_set(audit->result, "fallbacks", json_texts(&fallbacks));
	return open;
}

static int add_entries(struct audit *audit, const struct strv *entries, struct error *err)
{
	json_set(audit->result, "added", json_texts(entries));
	JSON_EACH(denial, json_get(audit->result, "denials"))
		if (json_get(denial, "danger"))
			strv_addf(&audit->notes,
				  "%s is guarded and was not added: only a person may",
				  json_get_text(denial, "syscall"));
	if (!entries->count)
		return 0;
	TRY(project_add_allow(audit->box.project, entries, err));
	STRV_EACH(entry, entries)
		strv_addf(&audit->notes, "added to \"allow\" in snug.json: %s", entry);

	return 0;
}

static void print_text(const struct audit *audit)
{
	struct json_object *result = audit->result, *denials = json_get(result, "denials");
	AUTO(strv_free) struct strv fallbacks = { 0 };
	json_get_texts(result, "fallbacks", &fallbacks);
	if (json_get(result, "result")) {
		AUTO(free)
		char *text = text_excerpt(tool_result_text(&audit->answer), 300);
		out("%s: %s\n", json_get(json_get(result, "result"), "error") ? "Error" : "Output",
		    text);
	}
	out_styled(STYLE_BOLD, "%zu denial%s on %s\n", json_length(denials),
		   text_plural(json_length(denials)), json_get_text(result, "engine_description"));
	JSON_EACH(denial, denials) {
		print_denial(denial);
		if (json_get(denial, "allow"))
			out("      would be allowed by %s\n",
			    json_compact(json_get(denial, "allow")));
	}
	AUTO(free) char *list = strv_join(&fallbacks, " ");
	if (fallbacks.count)
		out_styled(STYLE_DIM, "Given ENOSYS, so that callers fall back: %s\n", list);
	STRV_EACH(note, &audit->notes)
		out("Note: %s.\n", note);
}

static int check_usage(const struct invocation *call, struct error *err)
{
	int forms = !!call->args.count + !!call->command.count + !!flag_value(call, "log");
	if (forms != 1)
		return error_set(
			err, -EINVAL,
			"audit takes one of: TOOL ARGS_JSON, -- docker run ..., --log FILE");
	if (!flag_value(call, "allow") != !flag_value(call, "reason"))
		return error_set(err, -EINVAL, "--allow and --reason TEXT go together");
	if (flag_value(call, "allow") && !call->args.count)
		return error_set(err, -EINVAL,
				 "--allow edits snug.json, so it goes with TOOL ARGS_JSON");
	return 0;
}

static int run(const struct invocation *call, struct error *err)
{
	TRY(check_usage(call, err));
	if (flag_value(call, "log"))
		return audit_log(call, err);
	AUTO(free) char *profile = NULL;
	if (flag_value(call, "profile"))
		TRY(read_profile_text(flag_value(call, "profile"), &profile, err));

	AUTO(audit_free)
	struct audit audit = { .input.abi = ABI_NATIVE, .result = json_object_new_object() };
	json_set_bool(audit.result, "ok", false);
	TRY((call->command.count ? audit_command : audit_tool)(call, profile, &audit, err));
	AUTO(strv_free) struct strv entries = { 0 };
	bool fine =
		!sort_denials(&audit, flag_value(call, "reason"), &entries) && !audit.unstartable;
	if (flag_value(call, "allow"))
		TRY(add_entries(&audit, &entries, err));

	json_set_bool(audit.result, "ok", fine);
	json_set(audit.result, "notes", json_texts(&audit.notes));
	if (call->json)
		out_json(audit.result);
	else
		print_text(&audit);
	return fine ? STATUS_FINE : STATUS_FINDING;
}

VERB(audit) = {
	.name = "audit",
	.order = 70,
	.summary = "show which calls were denied, in whose code, and what would allow them",
	.usage = "[--profile FILE] [--allow --reason TEXT] TOOL ARGS_JSON\n"
		 "[--profile FILE] -- docker run ...\n"
		 "--log FILE",
	.example = "snug audit run_shell '{\"command\": \"ls -l\"}'\n"
		   "dmesg | snug audit --log -",
	.flags =
		(const struct flag[]){
			FLAG_PROFILE,
			FLAG_WORK,
			{ "allow", NULL,
			  "add the missing entries to snug.json; never a guarded one" },
			{ "reason", "TEXT", "the reason for those entries" },
			{ "log", "FILE",
			  "read audit.log, ausearch, dmesg or journalctl output; - for stdin" },
			{ 0 },
		},
	.max_args = 2,
	.takes_command = true,
	.run = run,
};
