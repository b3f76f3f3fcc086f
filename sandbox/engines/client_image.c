/* Finding, pulling and importing images in a Docker or Podman store. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "sandbox/engines/client.h"
#include "sandbox/engines/image_source.h"

int client_find_image(const struct strv *client, const char *reference, struct image **out,
		      struct error *err)
{
	AUTO(json_object_put) struct json_object *list = NULL;
	TRY(client_run(client, CLIENT_TIMEOUT, &list, err, "image", "inspect", reference));
	struct json_object *entry = json_length(list) ? json_object_array_get_idx(list, 0) : NULL;
	const char *id = json_get_text(entry, "Id");
	if (!id)
		return error_set(err, -ENOENT, "%s does not know it", client->items[0]);
	TRY(image_from_json(entry, out, err));
	(*out)->handle = xstrdup(id);
	strv_add(&(*out)->digests, id);
	return 0;
}

static int import(struct engine *engine, const struct image_source *source, const char *tag,
		  struct error *err)
{
	engine->feedback.progress("Loading the image, once", 0, 0);
	AUTO(scratch_remove) char *scratch = NULL;
	TRY(scratch_create(&scratch, err));
	AUTO(free) char *archive = path_join(scratch, "image.tar");
	AUTO(free) char *destination = xasprintf("docker-archive:%s:%s", archive, tag);
	TRY(source_copy(source, destination, err));
	return client_run(&engine->program, IMAGE_TRANSFER_TIMEOUT, NULL, err, "load", "--input",
			  archive);
}

/* An image from a file is kept in the store under a tag made from its identity. */
static int resolve_file(struct engine *engine, const char *reference, struct image **out,
			struct error *err)
{
	AUTO(source_close) struct image_source source = {};
	AUTO(image_free) struct image *wanted = NULL, *stored = NULL;
	TRY(source_open(reference, &source, err));
	TRY(source_describe(&source, &wanted, err));
	AUTO(free)
	char *tag = xasprintf("localhost/snug-import:%.32s", strchr(wanted->identity, ':') + 1);
	if (client_find_image(&engine->program, tag, &stored, err) < 0) {
		TRY(import(engine, &source, tag, err));
		TRY(client_find_image(&engine->program, tag, &stored, err));
	}
	if (!text_equal(stored->identity, wanted->identity))
		return error_set(err, -ESTALE, "%s holds another image; remove that tag", tag);
	strv_free(&stored->digests);
	*out = MOVE(stored);
	return 0;
}

int client_resolve(struct engine *engine, const char *reference, struct image **out,
		   struct error *err)
{
	if (reference_is_file(reference))
		return resolve_file(engine, reference, out, err);
	int r = client_find_image(&engine->program, reference, out, err);
	if (r != -ECHILD || strcasestr(err->text, "connect"))
		return r;

	engine->feedback.progress("Pulling the image", 0, 0);
	r = client_run(&engine->program, IMAGE_TRANSFER_TIMEOUT, NULL, err, "pull", "--quiet",
		       reference);
	if (r < 0)
		return error_wrap(err, r, "not in the local store, and cannot be pulled");
	return client_find_image(&engine->program, reference, out, err);
}
