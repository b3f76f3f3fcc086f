#include "tracer/record_command.h"
#include "base/alloc.h"
#include "base/text.h"
#include "cli/denial.h"
#include "cli/verbs/record.h"

static int read_access_list(const struct invocation *invocation, const char *flag,
			    struct access_list *out, struct error *err)
{
	AUTO(strv_free) struct strv names = {};
	flag_list(invocation, flag, &names);
	STRV_EACH(name, &names)
		if (access_list_add_name(out, name, err) < 0)
			return error_wrap(err, -EINVAL, "--%s", flag);
	return 0;
}

/* In JSON mode too, since these go to stderr. */
static void print_notes(const struct command_recording *recording, const char *path, bool json)
{
	for (size_t i = 0; i < recording->denials.count; i++) {
		const struct denial *denial = &recording->denials.items[i];
		AUTO(free)
		char *text = call_text(&denial->seen.call), *own = sighting_name(&denial->seen);
		AUTO(free)
		char *grant = denial->has_remedy ? denial_remedy_text(denial) : xstrdup(own);
		const char *name = denial->has_remedy ? denial_remedy_name(denial) : own;
		if (!json)
			print_denial(denial, NULL);
		out_note("%s was denied; decide with --allow %s or --deny %s", text, grant, name);
	}
	if (recording->denials.count) {
		out_note("%s was not written", path);
		return;
	}
	const struct command_trace *traced = &recording->traced;
	if (recording->written)
		out_note("wrote %s, which allows %zu calls; %zu were seen", path, recording->size,
			 recording->summary.calls.count);
	else
		out_note("%s was left as it is", path);
	STRV_EACH(cause, &recording->summary.unbounded)
		out_note("whole abilities stand in for the reach of %s", cause);
	AUTO(free) char *closed = strv_join(&recording->summary.closed, ", ");
	if (recording->written && *closed)
		out_note("not granted: %s", closed);
	STRV_EACH(name, &recording->unfound)
		out_note("--program: there is no program \"%s\" where the command ran", name);
	if (traced->trouble)
		out_note("%s", traced->trouble);
	else if (!recording->ok && !recording->unfound.count)
		out_note("the command ended with exit status %d, so it may not have done its work; "
			 "give --exit %d if that is right",
			 traced->status, traced->status);
}

static void print_json(const struct command_recording *recording, const char *path)
{
	const struct usage *usage = &recording->traced.trace.usage;
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", recording->ok);
	if (recording->engine)
		engine_add_to_json(recording->engine, result);
	else
		json_set_text(result, "engine", "host");
	json_set_int(result, "status", recording->traced.status);
	record_summary_to_json(&recording->summary, result);
	struct json_object *sightings = json_set_array(result, "sightings");
	for (size_t i = 0; i < usage->count; i++)
		json_push(sightings, sighting_to_json(&usage->items[i]));
	struct json_object *reach = json_set_array(result, "reach");
	for (size_t i = 0; i < recording->reach.calls.count; i++)
		json_push(reach, reached_to_json(&recording->reach.calls.items[i]));
	json_set(result, "denials", denials_to_json(&recording->denials));
	if (recording->written) {
		json_set_int(result, "size", (int64_t)recording->size);
		json_set_text(result, "written", path);
	}
	out_json(result);
}

int run_record_command(const struct invocation *invocation, struct error *err)
{
	const char *path = flag_value(invocation, "output"),
		   *status = flag_value(invocation, "exit");
	uint64_t expected = 0;
	if (!path || flag_value(invocation, "repin") || text_equal(invocation->format, "markdown"))
		return error_set(err, -EINVAL,
				 "a command needs -o FILE, and takes neither --repin nor markdown");
	if (status && !text_to_u64(status, &expected))
		return error_set(err, -EINVAL, "--exit: \"%s\" is not a number", status);
	AUTO(access_list_free) struct access_list allow = {}, deny = {};
	TRY(read_access_list(invocation, "allow", &allow, err));
	TRY(read_access_list(invocation, "deny", &deny, err));

	AUTO(strv_free) struct strv programs = {};
	flag_each(invocation, "program", &programs);
	if (programs.count && flag_value(invocation, "exact"))
		return error_set(err, -EINVAL,
				 "--exact grants only what was seen, so it takes no --program");

	struct record_command_request request = {
		.words = &invocation->command,
		.output = path,
		.allow = allow,
		.deny = deny,
		.programs = &programs,
		.exact = flag_value(invocation, "exact"),
		.status = expected,
		.stdio = workload_stdio(invocation),
		.feedback = out_feedback,
	};
	AUTO(command_recording_free) struct command_recording recording = {};
	TRY(record_command(&request, &recording, err));
	print_notes(&recording, path, invocation->json);
	if (invocation->json)
		print_json(&recording, path);
	return recording.ok ? STATUS_FINE : STATUS_FINDING;
}
