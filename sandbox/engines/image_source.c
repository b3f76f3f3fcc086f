#include "sandbox/engines/image_source.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/child.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/json.h"
#include "base/scratch.h"
#include "base/text.h"
#include "sandbox/engines/driver.h"

#include <sys/stat.h>
#include <unistd.h>

#define CONFIG_SIZE_LIMIT (16 * MIB)

/* The path may hold colons itself, so the tag is whatever does not name a file. */
static int open_file(const char *reference, struct image_source *source, struct error *err)
{
	const char *rest = strchr(reference, ':') + 1;
	AUTO(free) char *path = xstrdup(rest);
	struct stat status;
	while (stat(path, &status) < 0) {
		if (!strchr(path, ':'))
			return error_errno(err, "%s", rest);
		*strrchr(path, ':') = '\0';
	}
	AUTO(free) char *real = realpath(path, NULL);
	if (!real)
		return error_errno(err, "%s", path);
	source->path = MOVE(real);
	source->transport = xstrndup(reference, (size_t)(rest - reference));
	source->name = xstrdup(rest + strlen(path));

	if (!S_ISDIR(status.st_mode)) {
		source->version =
			xasprintf("%s%s %ju %jd %jd.%ld", source->path, source->name,
				  (uintmax_t)status.st_ino, (intmax_t)status.st_size,
				  (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
		return 0;
	}
	AUTO(free) char *index_path = path_join(path, "index.json");
	AUTO(buf_free) struct buf index = {};
	TRY(file_read(index_path, CONFIG_SIZE_LIMIT, &index, err));
	source->version = xasprintf("%s%s", digest_of(index.data, index.length).hex, source->name);
	return 0;
}

int source_open(const char *reference, struct image_source *out, struct error *err)
{
	if (reference_is_file(reference))
		return open_file(reference, out, err);

	/* skopeo takes a tag or a digest; where there are both, the digest decides. */
	const char *digest = strchr(reference, '@');
	const char *tag = strchr(path_base(reference), ':');
	int length = (int)(digest && tag && tag < digest ? tag - reference
							 : (ptrdiff_t)strcspn(reference, "@"));
	out->transport = xstrdup("docker://");
	out->name = xasprintf("%.*s%s", length, reference, digest ? digest : "");
	out->version = xstrdup_or_null(digest);
	out->insecure = text_after(reference, "localhost:") || text_after(reference, "127.0.0.1:");
	return 0;
}

void source_close(struct image_source *source)
{
	free(source->transport);
	free(source->path);
	free(source->name);
	free(source->version);
	*source = (struct image_source){};
}

/* skopeo ends a path at its first colon, so it reaches the file through a link. */
static int skopeo(const struct image_source *source, struct strv *argv, const char *destination,
		  struct buf *out, struct error *err)
{
	AUTO(scratch_remove) char *links = NULL;
	AUTO(free) char *path = xstrdup(source->path ? source->path : "");
	if (source->path && strchr(path, ':')) {
		TRY(scratch_create(&links, err));
		free(path);
		path = path_join(links, "image");
		if (symlink(source->path, path) < 0)
			return error_errno(err, "%s", path);
	}
	strv_addf(argv, "%s%s%s", source->transport, path, source->name);
	strv_add(argv, destination);
	return child_run(argv, IMAGE_TRANSFER_TIMEOUT, out, NULL, err);
}

static int image_from_text(const struct buf *text, struct image **out, struct error *err)
{
	AUTO(json_object_put) struct json_object *json = NULL;
	TRY(json_parse(buf_text(text), text->length, JSON_STRICT, &json, err));
	return image_from_json(json, out, err);
}

int source_recall(const struct image_source *source, struct image **out, struct error *err)
{
	AUTO(free) char *path = NULL;
	AUTO(buf_free) struct buf text = {};
	if (!source->version)
		return error_set(err, -ENOENT, "not cached");
	TRY(cache_entry("configs", source->version, &path, err));
	TRY(file_read(path, CONFIG_SIZE_LIMIT, &text, err));
	return image_from_text(&text, out, err);
}

int source_describe(const struct image_source *source, struct image **out, struct error *err)
{
	if (source_recall(source, out, err) == 0)
		return 0;
	AUTO(strv_free) struct strv argv = {};
	AUTO(buf_free) struct buf text = {};
	strv_add(&argv, "skopeo", "inspect", "--config", "--raw",
		 source->insecure ? "--tls-verify=false" : NULL);
	TRY(skopeo(source, &argv, NULL, &text, err));
	if (source->version) {
		AUTO(free) char *path = NULL;
		TRY(cache_entry("configs", source->version, &path, err));
		TRY(file_replace(path, text.data, text.length, err));
	}
	return image_from_text(&text, out, err);
}

int source_copy(const struct image_source *source, const char *destination, struct error *err)
{
	AUTO(strv_free) struct strv argv = {};
	strv_add(&argv, "skopeo", "copy", "--quiet", "--remove-signatures",
		 source->insecure ? "--src-tls-verify=false" : NULL);
	/* umoci 0.4 takes only compressed layers, and these are thrown away at once. */
	if (text_after(destination, "oci:"))
		strv_add(&argv, "--dest-compress-format=gzip", "--dest-compress-level=1");
	return skopeo(source, &argv, destination, NULL, err);
}
