#include "base/alloc.h"
#include "base/text.h"
#include "base/yaml.h"
#include "cli/common.h"
#include "profile/seccomp/kubernetes.h"

#include <unistd.h>

struct export
{
	const struct invocation *call;
	struct subject subject;
	struct filter *filter;
	struct buf product;
	struct strv notes;
};

static void export_free(struct export *job)
{
	subject_free(&job->subject);
	filter_free(job->filter);
	buf_free(&job->product);
	strv_free(&job->notes);
}
AUTO_VALUE(struct export, export_free)

static void add_json(struct export *job, struct json_object *object)
{
	AUTO(free) char *text = json_pretty(object);
	buf_puts(&job->product, text);
	json_object_put(object);
}

static int to_oci(struct export *job, struct error *err)
{
	(void)err;
	AUTO(profile_free)
	struct profile *applied = profile_select(job->subject.profile, &job->subject.model);
	add_json(job, profile_to_json(applied));
	return 0;
}

static int to_bpf(struct export *job, struct error *err)
{
	const struct filter *filter = job->filter;
	bool to_file = flag_value(job->call, "output");
	if (filter->resolved->flags.count || filter->resolved->listener_path)
		strv_add(&job->notes,
			 "BPF holds no flags and no listener; whoever loads it sets those");
	if (job->call->json && !to_file) {
		struct json_object *result = json_object_new_object();
		struct json_object *list = json_set_array(result, "instructions");
		for (const struct sock_filter *step = filter->code;
		     step < filter->code + filter->length; step++) {
			struct json_object *entry = json_push(list, json_object_new_object());
			json_set_int(entry, "code", step->code);
			json_set_int(entry, "jt", step->jt);
			json_set_int(entry, "jf", step->jf);
			json_set_int(entry, "k", step->k);
		}
		add_json(job, result);
		return 0;
	}
	if (!to_file && isatty(STDOUT_FILENO))
		return error_set(err, -EINVAL, "BPF is not text; give -o FILE or redirect it");
	buf_add(&job->product, filter->code, filter->length * sizeof(*filter->code));
	return 0;
}

static const char *pinned_image(struct export *job)
{
	const struct project *project = job->subject.project;
	const char *image = flag_value(job->call, "image");
	if (image)
		return image;
	if (project && strchr(project->manifest->image, '@'))
		return project->manifest->image;
	for (size_t i = 0; project && i < project->lock->digests.count; i++)
		if (strchr(project->lock->digests.items[i], '@'))
			return project->lock->digests.items[i];
	strv_add(&job->notes,
		 "the Job's image is not pinned by a registry's digest; push it and give --image");
	return project ? project->manifest->image : "IMAGE";
}

static int to_kubernetes(struct export *job, struct error *err)
{
	const struct subject *subject = &job->subject;
	const struct manifest *manifest = subject->project ? subject->project->manifest : NULL;
	const char *name = flag_value(job->call, "name");
	struct workload workload = { name	     ? name
				     : subject->tool ? subject->tool
						     : "tools",
				     pinned_image(job), manifest ? &manifest->entrypoint : NULL,
				     manifest ? manifest->limits : LIMITS_DEFAULT };
	if (manifest && manifest->builtin)
		strv_add(&job->notes,
			 "a cluster cannot mount the builtin entrypoint; build it into the image");
	AUTO(json_object_put) struct json_object *objects = NULL;
	TRY(kubernetes_export(subject->profile, &subject->model, &workload, &objects, &job->notes,
			      err));
	if (job->call->json) {
		struct json_object *list = json_object_new_object();
		json_set_text(list, "apiVersion", "v1");
		json_set_text(list, "kind", "List");
		json_set(list, "items", MOVE(objects));
		add_json(job, list);
	}
	JSON_EACH(object, objects)
		yaml_add_document(&job->product, object);
	return 0;
}

static const struct {
	const char *name;
	int (*write)(struct export *job, struct error *err);
} formats[] = { { "oci", to_oci }, { "kubernetes", to_kubernetes }, { "bpf", to_bpf } };

static int run(const struct invocation *call, struct error *err)
{
	size_t chosen = 0;
	while (chosen < COUNT(formats) && !text_equal(formats[chosen].name, flag_value(call, "to")))
		chosen++;
	if (chosen == COUNT(formats))
		return error_set(err, -EINVAL, "give --to oci, --to kubernetes or --to bpf");

	AUTO(export_free) struct export job = { call };
	TRY(subject_open(call, call->args.count ? call->args.items[0] : NULL, &job.subject, err));
	TRY(subject_compile(&job.subject, &job.filter, err));
	const struct profile *profile = job.subject.profile;
	if (profile->unconfined)
		return error_set(err, -EINVAL, "%s sets no filter, so there is nothing to export",
				 job.subject.path);
	size_t scoped = 0;
	for (size_t i = 0; i < profile->rule_count; i++)
		scoped += rule_has_scope(&profile->rules[i]);
	if (scoped)
		strv_addf(&job.notes,
			  "%s has no includes or excludes, so %zu rules were decided for %s with "
			  "%zu capabilities; see --arch and --caps",
			  formats[chosen].name, scoped, abis[job.filter->abi].name,
			  job.subject.model.caps.count);
	TRY(formats[chosen].write(&job, err));
	note_all(&job.notes);
	return write_product(call, job.product.data, job.product.length, err);
}

VERB(export) = {
	.name = "export",
	.order = 120,
	.summary = "write a profile for an OCI runtime, for Kubernetes, or as BPF",
	.usage = "--to oci|kubernetes|bpf [FILE]",
	.example =
		"snug export --to kubernetes --tool run_shell\nsnug export --to bpf -o filter.bpf",
	.flags =
		(const struct flag[]){
			{ "to", "FORMAT", "oci, kubernetes or bpf" },
			{ "image", "IMAGE", "the Job's image (default: the project's)" },
			{ "name", "NAME", "what to call the Kubernetes objects" },
			FLAG_OUTPUT,
			FLAG_PROFILE,
			FLAG_TOOL,
			FLAGS_TARGET,
			{ 0 },
		},
	.max_args = 1,
	.run = run,
};
