/* One profile from one run of the user's own command. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/verbs/record.h"
#include "tracer/command_trace.h"

#include <signal.h>

static int read_access_list(const struct invocation *call, const char *flag,
			    struct access_list *out, struct error *err)
{
	AUTO(strv_free) struct strv names = { 0 };
	flag_list(call, flag, &names);
	STRV_EACH(name, &names) {
		struct access_entry *entry = APPEND(out->items, out->count);
		enum ability ability;
		if (ability_find(name, &ability, err) == 0)
			entry->abilities = ABILITY_BIT(ability);
		else if (syscall_find(name))
			strv_add(&entry->syscalls, name);
		else
			return error_wrap(err, -EINVAL, "--%s", flag);
	}
	return 0;
}

static int trace(const struct invocation *call, struct policy_input *input,
		 struct command_trace *traced, struct json_object *result, struct error *err)
{
	/* There is no second run in which to find out that an optional call was needed. */
	AUTO(filter_free) struct filter *filter = NULL;
	TRY(recording_filter(input, true, &filter, err));
	struct trace_plan plan = { filter, .record = true };
	if (!command_is_engine(&call->command)) {
		input->start = START_BARE | START_BARE_CRUN;
		json_set_text(result, "engine", "host");
		return command_trace_on_host(&call->command, plan, workload_stdio(call), traced,
					     err);
	}

	AUTO(command_free) struct run_command command = { 0 };
	AUTO(strv_free) struct strv dropped = { 0 };
	TRY(command_parse(&call->command, &command, err));
	input->start = command_start_needs(&command);
	command_trace_adapt(&command, &dropped);
	note_dropped(&dropped);
	AUTO(engine_close) struct engine *engine = engine_for_command(&command, out_feedback);
	TRY(command_trace_in_container(engine, &command, plan, workload_stdio(call), traced, err));
	if (call->json)
		engine_add_to_json(engine, result);
	if (traced->has_health && !traced->trace.healthy)
		out_note("warning: the health check never passed, so some of its calls may be "
			 "missing");
	if (traced->trace.stopping)
		out_note("anything run with `%s exec` was not recorded; record it apart and use "
			 "`snug merge`",
			 engine->name);
	return 0;
}

static bool report_guarded(const struct invocation *call, const struct policy_input *input,
			   struct json_object *result)
{
	AUTO(usage_free) struct usage guarded = { 0 };
	trace_unintended(input->usage, input, &guarded);
	struct json_object *denials = json_set_array(result, "denials");
	for (size_t i = 0; i < guarded.count; i++) {
		struct json_object *denial =
			json_push(denials, denial_to_json(&guarded.items[i], input));
		const char *ability = json_get_text(json_get(denial, "allow"), "ability");
		const char *name = ability ? ability : json_get_text(denial, "syscall");
		if (!call->json)
			print_denial(denial);
		out_note("%s was denied; decide with --allow %s or --deny %s",
			 json_get_text(denial, "call"), name, name);
	}
	return guarded.count > 0;
}

static int write_profile(const char *path, const struct policy_input *input,
			 struct json_object *result, struct error *err)
{
	AUTO(policy_free) struct policy policy = { 0 };
	policy_add(&policy, input);
	AUTO(free) char *text = policy_text(&policy);

	TRY(file_replace(path, text, strlen(text), err));
	json_set_int(result, "size", (int64_t)policy_size(&policy));
	json_set_text(result, "written", path);
	out_note("wrote %s, which allows %zu calls; %zu were seen", path, policy_size(&policy),
		 json_length(json_get(result, "calls")));
	return 0;
}

static bool ended_well(const struct command_trace *traced, uint64_t expected)
{
	int signal = traced->status - 128;
	if (traced->trouble)
		out_note("%s", traced->trouble);
	else if ((uint64_t)traced->status == expected || traced->trace.stopping ||
		 signal == SIGINT || signal == SIGTERM)
		return true;
	else
		out_note("the command ended with exit status %d, so it may not have done its work; "
			 "give --exit %d if that is right",
			 traced->status, traced->status);
	return false;
}

int record_command(const struct invocation *call, struct error *err)
{
	const char *path = flag_value(call, "output"), *status = flag_value(call, "exit");
	uint64_t expected = 0;
	if (!path || flag_value(call, "repin") || text_equal(call->format, "markdown"))
		return error_set(err, -EINVAL,
				 "a command needs -o FILE, and takes neither --repin nor markdown");
	if (status && !text_to_u64(status, &expected))
		return error_set(err, -EINVAL, "--exit: \"%s\" is not a number", status);
	/* Found out now, and not after an hour's recording. */
	AUTO(file_discard) struct staged_file trial = { 0 };
	TRY(file_stage(path, "", 0, &trial, err));
	file_discard(&trial);

	AUTO(access_list_free) struct access_list allow = { 0 }, deny = { 0 };
	TRY(read_access_list(call, "allow", &allow, err));
	TRY(read_access_list(call, "deny", &deny, err));
	AUTO(command_trace_free) struct command_trace traced = { 0 };
	struct policy_input input = { ABI_NATIVE, flag_value(call, "exact") != NULL,
				      .usage = &traced.trace.usage, .allow = allow, .deny = deny };
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", false);
	TRY(trace(call, &input, &traced, result, err));

	json_set_int(result, "status", traced.status);
	record_summarize(result, &input);
	struct json_object *sightings = json_set_array(result, "sightings");
	for (size_t i = 0; call->json && i < input.usage->count; i++)
		json_push(sightings, sighting_to_json(&input.usage->items[i]));
	bool stopped = report_guarded(call, &input, result);
	if (stopped)
		out_note("%s was not written", path);
	else
		TRY(write_profile(path, &input, result, err));

	bool fine = !stopped && ended_well(&traced, expected);
	json_set_bool(result, "ok", fine);
	if (call->json)
		out_json(result);
	return fine ? STATUS_FINE : STATUS_FINDING;
}
