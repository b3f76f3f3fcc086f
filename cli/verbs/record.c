#include "cli/verbs/record.h"

#include "base/alloc.h"
#include "base/text.h"
#include "project/changes.h"
#include "project/write.h"
#include "tracer/record_cases.h"

struct run {
	struct project_sandbox box;
	struct lock *previous;
	struct usage *usages;
	char **profiles;
	size_t tool_count;
	struct problems problems;
	struct json_object *result;
};

static void run_free(struct run *run)
{
	for (size_t i = 0; i < run->tool_count; i++) {
		usage_free(&run->usages[i]);
		free(run->profiles[i]);
	}
	free(run->usages);
	free(run->profiles);
	problems_free(&run->problems);
	json_object_put(run->result);
	lock_free(run->previous);
	project_sandbox_close(&run->box);
}
AUTO_VALUE(struct run, run_free)

void record_summarize(struct json_object *into, const struct policy_input *input)
{
	AUTO(strv_free) struct strv calls = { 0 }, tolerated = { 0 };
	for (size_t i = 0; i < input->usage->count; i++) {
		const struct sighting *seen = &input->usage->items[i];
		AUTO(free) char *name = sighting_name(seen);
		if (!seen->row) {
			out_note("warning: %s made %s, which is unknown; it gets ENOSYS and is in "
				 "no profile",
				 seen->program, name);
			continue;
		}
		strv_add_unique(&calls, name);
		if (sighting_denied(seen) && denial_classify(input, seen) < DENIAL_MISSING)
			strv_add_unique(&tolerated, name);
	}
	json_set(into, "calls", json_texts(&calls));
	json_set(into, "tolerated", json_texts(&tolerated));
}

static void report_problems(struct run *run, const char *stage)
{
	struct json_object *list = json_set_array(run->result, "problems");
	for (size_t i = 0; i < run->problems.count; i++) {
		const struct problem *problem = &run->problems.items[i];
		struct policy_input input =
			project_policy_input(run->box.project, problem->at.tool->name);
		struct json_object *entry = json_push(list, json_object_new_object());
		json_set_text(entry, "tool", input.tool);
		json_set_int(entry, "case", (int64_t)problem->at.number);
		json_set_text(entry, "stage", stage);
		json_set_text(entry, "failure", problem->failure);
		struct json_object *denials = json_set_array(entry, "denials");
		for (size_t k = 0; k < problem->denials.count; k++)
			json_push(denials, denial_to_json(&problem->denials.items[k], &input));
	}
}

static void make_lock(struct run *run, bool exact)
{
	struct project *project = run->box.project;
	const struct image *image = run->box.image;
	const struct lock *previous = run->previous = project->lock;
	struct lock *lock = project->lock = xcalloc(1, sizeof(*lock));
	*lock = (struct lock){ xstrdup(project->manifest->image), xstrdup(image->identity),
			       xstrdup(image->platform), .abi = ABI_NATIVE, .exact = exact };
	strv_append(&lock->layers, &image->layers);
	/* Each store has its own names for an image, which are no reason to change the lock. */
	bool same = previous && text_equal(previous->identity, image->identity);
	strv_append(&lock->digests, same ? &previous->digests : &image->digests);
	for (size_t i = 0; i < run->tool_count; i++)
		lock_add_tool(lock, project->manifest->tools[i].name, &run->usages[i], previous);
	json_set_text(json_get(run->result, "image"), "previous",
		      previous ? previous->identity : NULL);
}

static int generate(struct run *run, bool *changed, struct error *err)
{
	const struct project *project = run->box.project;
	struct json_object *tools = NULL;
	TRY(changes_describe(project, run->previous, &tools, changed, err));
	json_set(run->result, "tools", tools);
	json_set_bool(run->result, "changed", *changed);
	for (size_t i = 0; i < run->tool_count; i++) {
		struct policy_input input =
			project_policy_input(project, project->manifest->tools[i].name);
		AUTO(policy_free) struct policy policy = { 0 };
		policy_add(&policy, &input);
		run->profiles[i] = policy_text(&policy);
		struct json_object *tool = json_object_array_get_idx(tools, i);
		json_set_int(tool, "cases", (int64_t)project->manifest->tools[i].case_count);
		input.usage = &run->usages[i];
		record_summarize(tool, &input);
	}

	AUTO(policy_free) struct policy all = { 0 };
	TRY(project_policy(project, NULL, &all, err));
	json_set_int(run->result, "size", (int64_t)policy_size(&all));
	return 0;
}

/* Returns whether all went well. Nothing is written until the replay has passed. */
static int record_project(const struct invocation *call, struct run *run, struct error *err)
{
	struct project *project = run->box.project;
	bool repin = flag_value(call, "repin"), changed;
	bool exact = flag_value(call, "exact") || (repin && project->lock && project->lock->exact);
	TRY(record_cases(project, &run->box.sandbox, exact, run->usages, &run->problems, err));
	report_problems(run, "recording");
	if (run->problems.count)
		return false;

	make_lock(run, exact);
	TRY(generate(run, &changed, err));
	json_set_bool(run->result, "refused_repin", repin && changed);
	if (repin && changed)
		return false;
	TRY(replay_cases(project, &run->box.sandbox, run->profiles, false, &run->problems, err));
	report_problems(run, "replay");
	if (run->problems.count)
		return false;

	AUTO(strv_free) struct strv written = { 0 };
	TRY(project_write(project, true, run->previous, &written, err));
	json_set(run->result, "written", json_texts(&written));
	return true;
}

static int run_record(const struct invocation *call, struct error *err)
{
	if (call->command.count)
		return record_command(call, err);
	if (flag_value(call, "output") || flag_value(call, "allow") || flag_value(call, "deny") ||
	    flag_value(call, "exit"))
		return error_set(err, -EINVAL,
				 "-o, --allow, --deny and --exit go with a command after --; "
				 "a project takes these from snug.json");

	AUTO(run_free) struct run run = { .result = json_object_new_object() };
	TRY(project_sandbox_open(call->dir, NEED_WRITE, engine_choice_of(call), &run.box, err));
	run.tool_count = run.box.project->manifest->tool_count;
	run.usages = xcalloc(run.tool_count, sizeof(*run.usages));
	run.profiles = xcalloc(run.tool_count, sizeof(*run.profiles));

	json_set_bool(run.result, "ok", false);
	engine_add_to_json(run.box.engine, run.result);
	struct json_object *image = json_set_object(run.result, "image");
	json_set_text(image, "reference", run.box.project->manifest->image);
	json_set_text(image, "identity", run.box.image->identity);
	json_set_array(run.result, "written");
	int fine = record_project(call, &run, err);
	TRY(fine);
	json_set_bool(run.result, "ok", fine);
	record_print(call, run.result);
	return fine ? STATUS_FINE : STATUS_FINDING;
}

VERB(record) = {
	.name = "record",
	.order = 20,
	.summary = "trace every case, write the lock and profiles, and replay under them",
	.usage = "[--exact] [--repin]\n"
		 "-o FILE [--allow ABILITY] -- docker run ...\n"
		 "-o FILE [--allow ABILITY] -- COMMAND ...",
	.example = "snug record\n"
		   "snug record --format markdown\n"
		   "snug record -o redis.json --allow network -- docker run --rm redis",
	.formats = TEXTS("markdown"),
	.flags =
		(const struct flag[]){
			{ "exact", NULL, "grant no families, only what was seen" },
			{ "repin", NULL, "take a rebuilt image only if no profile changes" },
			{ "output", "FILE", "where the command's profile goes", 'o' },
			{ "allow", "NAMES", "grant the command these abilities or syscalls" },
			{ "deny", "NAMES", "refuse these to the command, and expect that" },
			{ "exit", "STATUS",
			  "the status that the command should end with (default: 0)" },
			{ 0 },
		},
	.takes_command = true,
	.run = run_record,
};
