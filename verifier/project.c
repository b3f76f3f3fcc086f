/* The checks that only a project has: its image, its files and its cases. */
#include "base/alloc.h"
#include "base/text.h"
#include "project/parameters.h"
#include "tracer/record_cases.h"
#include "verifier/container.h"

struct profiles {
	char **texts; /* one for each tool, then seccomp.json; NULL if it cannot be read */
	struct tested_profile *tested;
	struct strv labels;
	size_t count, tested_count;
};

static void profiles_free(struct profiles *profiles)
{
	for (size_t i = 0; i < profiles->count; i++)
		free(profiles->texts[i]);
	free(profiles->texts);
	free(profiles->tested);
	strv_free(&profiles->labels);
}
AUTO_VALUE(struct profiles, profiles_free)

static void check_image(struct project_sandbox *box, struct results *results)
{
	struct error err;
	bool same = project_sandbox_check_image(box, &err) == 0;
	results_add(results, "image",
		    (struct result){
			    NULL, same ? CHECK_PASS : CHECK_FAIL, "none",
			    same ? xasprintf("is the locked one, %.19s", box->image->identity)
				 : xstrdup(err.text),
			    "the profiles were made for other code, and may break or be too wide",
			    "run `snug record` and review what changed" });
}

/* Tools with the same profile and the same allow entries need only one test between them. */
static void add_tested(struct profiles *profiles, const struct manifest *manifest, const char *text,
		       const char *tool)
{
	for (size_t i = 0; i < profiles->tested_count; i++)
		if (text_equal(profiles->tested[i].profile, text) && profiles->tested[i].tool &&
		    !access_list_singles_out(&manifest->allow, profiles->tested[i].tool))
			return;
	if (tool)
		strv_addf(&profiles->labels, "seccomp/%s.json", tool);
	const char *label =
		tool ? profiles->labels.items[profiles->labels.count - 1] : "seccomp.json";
	*APPEND(profiles->tested, profiles->tested_count) =
		(struct tested_profile){ label, text, tool };
}

static void read_profiles(const struct project *project, struct profiles *profiles,
			  struct results *results)
{
	const struct manifest *manifest = project->manifest;
	for (size_t i = 0; i < profiles->count; i++) {
		const char *tool = i < manifest->tool_count ? manifest->tools[i].name : NULL;
		struct error err;
		bool current = project_read_profile(project, tool, &profiles->texts[i], &err) == 0;
		results_add(
			results, "profiles",
			(struct result){ NULL, current ? CHECK_PASS : CHECK_FAIL, "none",
					 xstrdup(current ? "are what the lock and manifest generate"
							 : err.text),
					 "what is deployed is not what was reviewed",
					 "run `snug generate`, and keep changes in snug.json" });
		if (profiles->texts[i])
			add_tested(profiles, manifest, profiles->texts[i], tool);
	}
}

static void say_tool(struct results *results, const struct tool *tool, enum status status,
		     char *detail)
{
	AUTO(free) char *id = xasprintf("tool.%s", tool->name);
	results_add(
		results, id,
		(struct result){
			NULL, status,
			status == CHECK_FAIL && strstr(detail, "was denied") ? "seccomp" : "none",
			detail, "the tool breaks under its profile, perhaps without a word",
			"run `snug record`; `snug audit` shows each denial's stack" });
}

static int check_tools(const struct project_sandbox *box, char *const *texts,
		       struct results *results, struct error *err)
{
	const struct manifest *manifest = box->project->manifest;
	const struct result *start = results_find(results, "start");
	bool startable = start && start->status == CHECK_PASS;
	AUTO(problems_free) struct problems problems = {};
	if (startable)
		TRY(replay_cases(box->project, &box->sandbox, texts, true, &problems, err));

	for (size_t i = 0; i < manifest->tool_count; i++) {
		const struct tool *tool = &manifest->tools[i];
		if (startable && texts[i])
			say_tool(results, tool, CHECK_PASS,
				 xasprintf("%zu case%s replayed with no unintended denial",
					   tool->case_count, text_plural(tool->case_count)));
		else
			say_tool(results, tool, CHECK_NOT_RUN,
				 xstrdup("not run: a profile is missing or cannot start a "
					 "container"));
	}
	for (size_t i = 0; i < problems.count; i++)
		say_tool(results, problems.items[i].at.tool, CHECK_FAIL,
			 problem_text(&problems.items[i]));
	return 0;
}

int verify_project(struct project_sandbox *box, const char *profile, struct results *results,
		   struct error *err)
{
	const struct manifest *manifest = box->project->manifest;
	TRY(manifest_check_parameters(manifest, err));
	AUTO(profiles_free) struct profiles profiles = { .count = manifest->tool_count + 1 };
	profiles.texts = xcalloc(profiles.count, sizeof(char *));
	if (box->project->lock)
		check_image(box, results);
	if (profile) {
		for (size_t i = 0; i < profiles.count; i++)
			profiles.texts[i] = xstrdup(profile);
		*APPEND(profiles.tested, profiles.tested_count) =
			(struct tested_profile){ NULL, profile };
	} else {
		read_profiles(box->project, &profiles, results);
	}
	if (!profiles.tested_count)
		return 0;

	struct verification job = { box->sandbox, manifest, profiles.tested,
				    profiles.tested_count };
	TRY(verify_container(&job, results, err));
	return check_tools(box, profiles.texts, results, err);
}
