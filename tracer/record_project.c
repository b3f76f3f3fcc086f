#include "tracer/record_project.h"

#include "base/alloc.h"
#include "base/text.h"
#include "project/write.h"
#include "tracer/record_cases.h"

/* The new lock takes the old one's place in the project. */
static void make_lock(struct project_recording *recording, const struct recorded_tools *tools,
		      bool exact)
{
	struct project *project = recording->box.project;
	const struct image *image = recording->box.image;
	const struct lock *previous = recording->previous = project->lock;
	struct lock *lock = project->lock = xcalloc(1, sizeof(*lock));
	*lock = (struct lock){ xstrdup(project->manifest->image), xstrdup(image->identity),
			       xstrdup(image->platform), .abi = ABI_NATIVE, .exact = exact };
	strv_append(&lock->layers, &image->layers);
	/* Each store has its own names for an image, which are no reason to change the lock. */
	bool same = previous && text_equal(previous->identity, image->identity);
	strv_append(&lock->digests, same ? &previous->digests : &image->digests);
	for (size_t i = 0; i < tools->count; i++)
		lock_add_tool(lock, project->manifest->tools[i].name,
			      &project->manifest->tools[i].programs, &tools->items[i], previous);
}

/* From what was traced, since the lock leaves out the calls that show by chance. */
static void summarize(struct project_recording *recording, const struct recorded_tools *tools)
{
	const struct project *project = recording->box.project;
	recording->summaries = xcalloc(tools->count, sizeof(*recording->summaries));
	for (size_t i = 0; i < tools->count; i++) {
		struct policy_input input =
			project_policy_input(project, project->manifest->tools[i].name);
		input.usage = &tools->items[i].usage;
		recording->summaries[i] = call_summary_of(&input, recording->box.engine->feedback);
	}
}

static int replay(struct project_recording *recording, struct error *err)
{
	const struct project *project = recording->box.project;
	AUTO(strv_free) struct strv profiles = {};
	for (size_t i = 0; i < project->manifest->tool_count; i++) {
		AUTO(free) char *text = NULL;
		TRY(project_generate_profile(project, project->manifest->tools[i].name, &text,
					     err));
		strv_add(&profiles, text);
	}
	return replay_cases(project, &recording->box.sandbox, profiles.items, false,
			    &recording->problems, err);
}

int record_project(const struct record_request *request, struct project_recording *out,
		   struct error *err)
{
	TRY(project_sandbox_open(request->dir, NEED_WRITE, request->engine, &out->box, err));
	struct project *project = out->box.project;
	bool exact = request->exact || (request->repin && project->lock && project->lock->exact);

	TRY(project_check_deny(project, NULL, err));
	out->ending = RECORD_CASES_FAILED;
	AUTO(recorded_tools_free) struct recorded_tools tools = {};
	TRY(record_cases(project, &out->box.sandbox, !exact, &tools, &out->problems, err));
	if (out->problems.count)
		return 0;

	out->ending = RECORD_REPIN_REFUSED;
	make_lock(out, &tools, exact);
	TRY(changes_find(project, out->previous, &out->changes, err));
	summarize(out, &tools);
	if (request->repin && out->changes.changed)
		return 0;

	out->ending = RECORD_REPLAY_FAILED;
	TRY(replay(out, err));
	if (out->problems.count)
		return 0;

	out->ending = RECORD_DONE;
	return project_write(project, true, out->previous, &out->written, err);
}

void project_recording_free(struct project_recording *recording)
{
	for (size_t i = 0; recording->summaries && i < recording->changes.tool_count; i++)
		call_summary_free(&recording->summaries[i]);
	free(recording->summaries);
	changes_free(&recording->changes);
	problems_free(&recording->problems);
	strv_free(&recording->written);
	lock_free(recording->previous);
	project_sandbox_close(&recording->box);
}
