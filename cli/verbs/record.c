#include "cli/verbs/record.h"

#include "base/text.h"
#include "cli/denial.h"

void record_summary_to_json(const struct call_summary *summary, struct json_object *into)
{
	json_set(into, "calls", json_texts(&summary->calls));
	json_set(into, "tolerated", json_texts(&summary->tolerated));
	json_set(into, "not_granted", json_texts(&summary->closed));
	json_set(into, "unbounded", json_texts(&summary->unbounded));
}

static struct json_object *problems_to_json(const struct project_recording *recording)
{
	struct json_object *list = json_object_new_array();
	for (size_t i = 0; i < recording->problems.count; i++) {
		const struct problem *problem = &recording->problems.items[i];
		struct json_object *entry = json_push(list, json_object_new_object());
		json_set_text(entry, "tool", problem->at.tool->name);
		json_set_int(entry, "case", (int64_t)problem->at.number);
		json_set_text(entry, "stage",
			      recording->ending == RECORD_REPLAY_FAILED ? "replay" : "recording");
		json_set_text(entry, "failure", problem->failure);
		json_set(entry, "denials", denials_to_json(&problem->denials));
	}
	return list;
}

static struct json_object *tool_to_json(const struct project_recording *recording, size_t index)
{
	const struct tool *tool = &recording->box.project->manifest->tools[index];
	const struct tool_change *change = &recording->changes.tools[index];
	struct json_object *object = json_object_new_object(), *lists[CALL_CHANGE_KINDS];
	json_set_text(object, "name", tool->name);
	json_set_int(object, "size", (int64_t)change->size);
	json_set_bool(object, "changed", change->changed);
	lists[CALL_GAINED] = json_set_array(object, "gained");
	lists[CALL_LOST] = json_set_array(object, "lost");
	lists[CALL_NOW_SEEN] = json_set_array(object, "now_seen");
	for (size_t i = 0; i < change->call_count; i++) {
		const struct call_change *each = &change->calls[i];
		struct json_object *entry = json_push(
			lists[each->kind], each->seen	   ? sighting_to_json(each->seen)
					   : each->reached ? reached_to_json(each->reached)
							   : json_object_new_object());
		json_set_text(entry, "syscall", each->call->name);
		json_set_text(entry, "origin", origin_name(each->origin));
		json_set_text(entry, "ability", abilities[each->call->ability].name);
	}
	if (!change->is_new)
		json_set_int(object, "previous_size", (int64_t)change->previous_size);
	json_set_bool(object, "open", recording->summaries[index].open);
	json_set_int(object, "cases", (int64_t)tool->case_count);
	record_summary_to_json(&recording->summaries[index], object);
	return object;
}

static void print_json(const struct project_recording *recording)
{
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", recording->ending == RECORD_DONE);
	engine_add_to_json(recording->box.engine, result);
	struct json_object *image = json_set_object(result, "image");
	json_set_text(image, "reference", recording->box.project->manifest->image);
	json_set_text(image, "identity", recording->box.image->identity);
	json_set(result, "written", json_texts(&recording->written));
	json_set(result, "problems", problems_to_json(recording));
	if (recording->ending != RECORD_CASES_FAILED) {
		json_set_text(image, "previous",
			      recording->previous ? recording->previous->identity : NULL);
		struct json_object *tools = json_set_array(result, "tools");
		for (size_t i = 0; i < recording->changes.tool_count; i++)
			json_push(tools, tool_to_json(recording, i));
		json_set_bool(result, "changed", recording->changes.changed);
		json_set_int(result, "size", (int64_t)recording->changes.size);
		json_set_bool(result, "refused_repin", recording->ending == RECORD_REPIN_REFUSED);
	}
	out_json(result);
}

static int run(const struct invocation *invocation, struct error *err)
{
	if (invocation->command.count)
		return run_record_command(invocation, err);
	if (flag_value(invocation, "output") || flag_value(invocation, "allow") ||
	    flag_value(invocation, "deny") || flag_value(invocation, "exit") ||
	    flag_value(invocation, "program"))
		return error_set(
			err, -EINVAL,
			"-o, --allow, --deny, --program and --exit go with a command after --; "
			"a project takes these from snug.json");

	struct record_request request = { invocation->dir, engine_choice_of(invocation),
					  .exact = flag_value(invocation, "exact"),
					  .repin = flag_value(invocation, "repin") };
	AUTO(project_recording_free) struct project_recording recording = {};
	TRY(record_project(&request, &recording, err));
	if (invocation->json)
		print_json(&recording);
	else if (text_equal(invocation->format, "markdown"))
		record_print_markdown(&recording);
	else
		record_print_text(&recording);
	return recording.ending == RECORD_DONE ? STATUS_FINE : STATUS_FINDING;
}

VERB(record) = {
	.name = "record",
	.order = 20,
	.summary = "trace every case, write the lock and profiles, and replay under them",
	.usage = "[--exact] [--repin]\n"
		 "-o FILE [--allow ABILITY] [--program PATH] -- docker run ...\n"
		 "-o FILE [--allow ABILITY] [--program PATH] -- COMMAND ...",
	.example = "snug record\n"
		   "snug record --format markdown\n"
		   "snug record -o redis.json --allow network -- docker run --rm redis",
	.formats = TEXTS("markdown"),
	.flags =
		(const struct flag[]){
			{ "exact", NULL,
			  "grant only what was seen, and not what the code reaches" },
			{ "repin", NULL, "take a rebuilt image only if no profile changes" },
			{ "output", "FILE", "where the command's profile goes", 'o' },
			{ "program", "PATH", "a program that the command may also start" },
			{ "allow", "NAMES",
			  "grant the command these abilities, syscalls or SYSCALL=VALUE" },
			{ "deny", "NAMES", "refuse these to the command, and expect that" },
			{ "exit", "STATUS",
			  "the status that the command should end with (default: 0)" },
			{},
		},
	.takes_command = true,
	.run = run,
};
