#include "project/export.h"

#include "base/json.h"
#include "base/text.h"
#include "profile/seccomp/kubernetes.h"

struct job {
	const struct chosen_profile *chosen;
	const struct export_request *request;
	struct exported *out;
};

static int to_oci(const struct job *job, struct error *err)
{
	(void)err;
	AUTO(profile_free)
	struct profile *applied = profile_select(job->chosen->profile, &job->chosen->model);
	job->out->document = profile_to_json(applied);
	return 0;
}

static int to_bpf(const struct job *job, struct error *err)
{
	(void)err;
	const struct profile *resolved = job->out->filter->resolved;
	if (resolved->flags.count || resolved->listener_path)
		strv_add(&job->out->notes,
			 "BPF holds no flags and no listener; whoever loads it sets those");
	return 0;
}

static const char *pinned_image(const struct job *job)
{
	const struct project *project = job->chosen->project;
	if (job->request->image)
		return job->request->image;
	if (project && strchr(project->manifest->image, '@'))
		return project->manifest->image;
	for (size_t i = 0; project && i < project->lock->digests.count; i++)
		if (strchr(project->lock->digests.items[i], '@'))
			return project->lock->digests.items[i];
	strv_add(&job->out->notes,
		 "the Job's image is not pinned by a registry's digest; push it and give --image");
	return project ? project->manifest->image : "IMAGE";
}

static enum writable writable_of(const struct chosen_profile *chosen)
{
	if (!chosen->project || !chosen->tool)
		return WRITABLE_WORK;
	struct policy_input input = project_policy_input(chosen->project, chosen->tool);
	return policy_input_writable(&input);
}

static int to_kubernetes(const struct job *job, struct error *err)
{
	const struct chosen_profile *chosen = job->chosen;
	const struct project *project = chosen->project;
	const char *name = job->request->name ? job->request->name : chosen->tool;
	struct limits limits = project ? project->manifest->limits : LIMITS_DEFAULT;
	struct workload workload = {
		.name = name ? name : "tools",
		.image = pinned_image(job),
		.command = project ? &project->manifest->entrypoint : NULL,
		.env = project ? &project->manifest->env : NULL,
		.work_path = WORK_PATH,
		.memory = limits.memory,
		.tmp = limits.tmp,
		.work = limits.work,
		.cpus = limits.cpus,
		.timeout = limits.timeout,
		.read_only_work = writable_of(chosen) != WRITABLE_WORK,
		.read_only_tmp = writable_of(chosen) == WRITABLE_NOTHING,
	};
	if (project && project->manifest->builtin)
		strv_add(&job->out->notes,
			 "a cluster cannot mount the builtin entrypoint; build it into the image");
	return kubernetes_export(chosen->profile, &chosen->model, &workload, &job->out->document,
				 &job->out->notes, err);
}

static const struct {
	const char *name;
	int (*write)(const struct job *job, struct error *err);
} formats[] = {
	[EXPORT_OCI] = { "oci", to_oci },
	[EXPORT_KUBERNETES] = { "kubernetes", to_kubernetes },
	[EXPORT_BPF] = { "bpf", to_bpf },
};

bool export_format_find(const char *name, enum export_format *out)
{
	for (enum export_format format = 0; format < COUNT(formats); format++) {
		*out = format;
		if (text_equal(formats[format].name, name))
			return true;
	}
	return false;
}

int export_profile(const struct profile_choice *choice, const struct export_request *request,
		   struct exported *out, struct error *err)
{
	AUTO(chosen_profile_free) struct chosen_profile chosen = {};
	TRY(chosen_profile_open(choice, &chosen, err));
	TRY(chosen_profile_compile(&chosen, &out->filter, err));
	if (chosen.profile->unconfined)
		return error_set(err, -EINVAL, "%s sets no filter, so there is nothing to export",
				 chosen.path);

	if (writable_of(&chosen) == WRITABLE_NOTHING)
		strv_add(&out->notes, "no filter can deny change-files; that holds only where the "
				      "files are mounted read-only");
	size_t scoped = 0;
	for (size_t i = 0; i < chosen.profile->rule_count; i++)
		scoped += rule_has_scope(&chosen.profile->rules[i]);
	if (scoped)
		strv_addf(&out->notes,
			  "%s has no includes or excludes, so %zu rules were decided for %s with "
			  "%zu capabilities; see --arch and --caps",
			  formats[request->format].name, scoped, abis[out->filter->abi].name,
			  chosen.model.caps.count);
	return formats[request->format].write(&(struct job){ &chosen, request, out }, err);
}

void exported_free(struct exported *exported)
{
	filter_free(exported->filter);
	json_object_put(exported->document);
	strv_free(&exported->notes);
}
