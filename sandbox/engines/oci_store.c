/* The daemonless engine's images: each unpacked once, under the name of its identity. */
#include "base/alloc.h"
#include "base/cache.h"
#include "base/child.h"
#include "base/file.h"
#include "base/json.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/tree.h"
#include "sandbox/engines/client.h"
#include "sandbox/engines/image_source.h"
#include "sandbox/engines/oci.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where an image was found: in a client's store under `id`, or else at `source`. */
struct location {
	const char *client;
	char *id;
	struct image_source source;
};

static int copy_to_layout(struct location *from, const char *draft, const char *layout,
			  struct error *err)
{
	if (!from->client)
		return source_copy(&from->source, layout, err);

	AUTO(strv_free) struct strv save = {};
	AUTO(free) char *archive = xasprintf("docker-archive:%s/image.tar", draft);
	strv_add(&save, from->client, "save", "--output", strchr(archive, ':') + 1, from->id);
	TRY(child_run(&save, IMAGE_TRANSFER_TIMEOUT, NULL, NULL, err));
	AUTO(source_close) struct image_source saved = {};
	TRY(source_open(archive, &saved, err));
	return source_copy(&saved, layout, err);
}

/* A tag can move between the reading of its config and the copying of its layers. */
static int check_layout(const char *layout, const struct image *image, struct error *err)
{
	AUTO(source_close) struct image_source source = {};
	AUTO(image_free) struct image *copied = NULL;
	TRY(source_open(layout, &source, err));
	free(MOVE(source.version));
	TRY(source_describe(&source, &copied, err));
	if (!text_equal(copied->identity, image->identity))
		return error_set(err, -EAGAIN, "it changed while it was being fetched; try again");
	return 0;
}

static int unpack(struct location *from, const struct image *image, const char *draft,
		  struct error *err)
{
	AUTO(free) char *layout = xasprintf("oci:%s/layout:image", draft);
	AUTO(free) char *root = path_join(draft, "root");
	TRY(file_make_dirs(draft, 0700, err));
	TRY(copy_to_layout(from, draft, layout, err));
	TRY(check_layout(layout, image, err));

	AUTO(strv_free) struct strv argv = {};
	strv_add(&argv, "umoci", "raw", "unpack", "--image", layout + strlen("oci:"), root);
	TRY(child_run(&argv, IMAGE_TRANSFER_TIMEOUT, NULL, NULL, err));

	AUTO(free) char *config = xasprintf("%s.json", image->handle);
	TRY(file_replace(config, image->source, strlen(image->source), err));
	/* All of it reaches the disk before its name says that it is whole. */
	AUTO(fd_close) int fd = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fchmod(fd, 0755) < 0 || syncfs(fd) < 0 || rename(root, image->handle) < 0)
		return error_errno(err, "%s", image->handle);
	return 0;
}

static int ensure_unpacked(struct engine *engine, struct location *from, struct image *image,
			   struct error *err)
{
	AUTO(free) char *dir = NULL;
	TRY(cache_dir("images", &dir, err));
	free(image->handle);
	image->handle = path_join(dir, image->identity + strlen("sha256:"));
	if (access(image->handle, F_OK) == 0)
		return 0;
	if (strchr(dir, ':'))
		return error_set(err, -EINVAL,
				 "umoci cannot unpack into %s, which has a colon; set "
				 "SNUG_CACHE to another folder",
				 dir);

	engine->feedback.progress("Unpacking the image, once", 0, 0);
	AUTO(fd_close) int turn = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (turn < 0 || flock(turn, LOCK_EX) < 0)
		return error_errno(err, "%s", dir);
	if (access(image->handle, F_OK) == 0)
		return 0;
	/* One name for every draft, so that the next run clears what a killed one left. */
	AUTO(scratch_remove) char *draft = path_join(dir, "draft");
	tree_remove(draft);
	return unpack(from, image, draft, err);
}

static int find(const char *reference, struct location *from, struct image **out, struct error *err)
{
	TRY(source_open(reference, &from->source, err));
	if (reference_is_file(reference))
		return source_describe(&from->source, out, err);
	if (source_recall(&from->source, out, err) == 0)
		return 0;

	static const char *const clients[] = { "docker", "podman" };
	for (size_t i = 0; i < COUNT(clients); i++) {
		AUTO(strv_free) struct strv client = {};
		strv_add(&client, clients[i]);
		int r = client_find_image(&client, reference, out, err);
		if (r == 0) {
			from->client = clients[i];
			from->id = xstrdup((*out)->handle);
		}
		if (r == 0 || r == -EINTR || r == -ENOEXEC)
			return r;
	}
	int r = source_describe(&from->source, out, err);
	return r < 0 ? error_wrap(err, r, "not in a local store, and cannot be fetched") : 0;
}

int oci_resolve(struct engine *engine, const char *reference, struct image **out, struct error *err)
{
	struct location from = {};
	AUTO(image_free) struct image *image = NULL;
	int r = find(reference, &from, &image, err);
	if (r == 0)
		r = ensure_unpacked(engine, &from, image, err);
	source_close(&from.source);
	free(from.id);
	if (r == 0)
		*out = MOVE(image);
	return r;
}

struct image *oci_recall(const char *identity)
{
	struct error ignored;
	const char *name = text_after(identity, "sha256:");
	AUTO(free) char *dir = NULL;
	if (!name || cache_dir("images", &dir, &ignored) < 0)
		return NULL;
	AUTO(free) char *root = path_join(dir, name);
	AUTO(free) char *config = xasprintf("%s.json", root);
	AUTO(json_object_put) struct json_object *json = NULL;
	AUTO(image_free) struct image *image = NULL;
	if (access(root, F_OK) < 0 ||
	    json_load(config, 16 * MIB, JSON_STRICT, &json, &ignored) < 0 ||
	    image_from_json(json, &image, &ignored) < 0 || !text_equal(image->identity, identity))
		return NULL;
	image->handle = MOVE(root);
	return MOVE(image);
}

static int leave_to_root(int dir, const char *name)
{
	(void)dir, (void)name;
	return 0;
}

void oci_prepare_mount_point(const struct image *image, const char *source, const char *target,
			     mode_t mode)
{
	AUTO(free) char *whole = xasprintf("%s/%s", image->handle, target);
	if (faccessat(AT_FDCWD, whole, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return;
	AUTO(strv_free) struct strv parts = {};
	strv_split(&parts, target, "/");
	struct stat status;
	bool is_file = source && stat(source, &status) == 0 && !S_ISDIR(status.st_mode);
	AUTO(fd_close) int root = open(image->handle, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root < 0 || !parts.count || strv_contains(&parts, ".."))
		return;
	AUTO(fd_close) int dir = tree_descend(root, &parts, parts.count - is_file, leave_to_root);
	if (dir >= 0 && is_file)
		mknodat(dir, parts.items[parts.count - 1], S_IFREG | 0644, 0);
	else if (dir >= 0 && mode)
		fchmod(dir, mode);
}
