#include "project/export.h"
#include "base/alloc.h"
#include "base/yaml.h"
#include "cli/flags.h"

#include <unistd.h>

/* Takes `object`. */
static void add_json(struct buf *product, struct json_object *object)
{
	AUTO(free) char *text = json_pretty(object);
	buf_puts(product, text);
	json_object_put(object);
}

static struct json_object *instructions_to_json(const struct filter *filter)
{
	struct json_object *result = json_object_new_object();
	struct json_object *list = json_set_array(result, "instructions");
	for (const struct sock_filter *step = filter->code; step < filter->code + filter->length;
	     step++) {
		struct json_object *entry = json_push(list, json_object_new_object());
		json_set_int(entry, "code", step->code);
		json_set_int(entry, "jt", step->jt);
		json_set_int(entry, "jf", step->jf);
		json_set_int(entry, "k", step->k);
	}
	return result;
}

static int add_bpf(const struct invocation *invocation, const struct filter *filter,
		   struct buf *product, struct error *err)
{
	bool to_file = flag_value(invocation, "output");
	if (!to_file && invocation->json)
		add_json(product, instructions_to_json(filter));
	else if (!to_file && isatty(STDOUT_FILENO))
		return error_set(err, -EINVAL, "BPF is not text; give -o FILE or redirect it");
	else
		buf_add(product, filter->code, filter->length * sizeof(*filter->code));
	return 0;
}

static void add_objects(const struct invocation *invocation, struct json_object *objects,
			struct buf *product)
{
	if (!invocation->json) {
		JSON_EACH(object, objects)
			yaml_add_document(product, object);
		return;
	}
	struct json_object *list = json_object_new_object();
	json_set_text(list, "apiVersion", "v1");
	json_set_text(list, "kind", "List");
	json_set(list, "items", json_object_get(objects));
	add_json(product, list);
}

static int run(const struct invocation *invocation, struct error *err)
{
	struct export_request request = { .name = flag_value(invocation, "name"),
					  .image = flag_value(invocation, "image") };
	if (!export_format_find(flag_value(invocation, "to"), &request.format))
		return error_set(err, -EINVAL, "give --to oci, --to kubernetes or --to bpf");
	AUTO(profile_choice_free) struct profile_choice choice = {};
	TRY(profile_choice_of(invocation, invocation->args.count ? invocation->args.items[0] : NULL,
			      &choice, err));
	AUTO(exported_free) struct exported exported = {};
	TRY(export_profile(&choice, &request, &exported, err));

	AUTO(buf_free) struct buf product = {};
	if (request.format == EXPORT_BPF)
		TRY(add_bpf(invocation, exported.filter, &product, err));
	else if (request.format == EXPORT_KUBERNETES)
		add_objects(invocation, exported.document, &product);
	else
		add_json(&product, json_object_get(exported.document));
	out_notes(&exported.notes);
	return write_product(invocation, product.data, product.length, err);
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
			FLAGS_MODEL,
			{},
		},
	.max_args = 1,
	.run = run,
};
