#include "sandbox/image.h"

#include "base/alloc.h"
#include "base/digest.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/syscalls/abi.h"

static struct json_object *either(struct json_object *json, const char *oci, const char *docker)
{
	return json_get(json, oci) ? json_get(json, oci) : json_get(json, docker);
}

static const char *text_or(struct json_object *value, const char *otherwise)
{
	const char *text = json_as_text(value);
	return text && *text ? text : otherwise;
}

static char *identity_of(const struct image *image, const char *user)
{
	AUTO(json_object_put) struct json_object *parts = json_object_new_array();
	const struct strv *lists[] = { &image->layers, &image->entrypoint, &image->command,
				       &image->env, &image->volumes };
	for (size_t i = 0; i < COUNT(lists); i++)
		json_push(parts, json_texts(lists[i]));
	json_push(parts, json_text(image->workdir));
	json_push(parts, json_text(user));
	const char *text = json_compact(parts);
	return xasprintf("sha256:%s", digest_of(text, strlen(text)).hex);
}

static void image_health_argv(struct json_object *healthcheck, struct strv *out)
{
	AUTO(strv_free) struct strv test = {};
	json_get_texts(healthcheck, "Test", &test);
	if (test.count < 2)
		return;
	if (text_equal(test.items[0], "CMD-SHELL"))
		strv_add(out, "/bin/sh", "-c");
	for (size_t i = 1; i < test.count; i++)
		strv_add(out, test.items[i]);
}

int image_from_json(struct json_object *json, struct image **out, struct error *err)
{
	AUTO(image_free) struct image *image = xcalloc(1, sizeof(*image));
	struct json_object *config = either(json, "config", "Config");
	json_get_texts(json_get(json, "rootfs"), "diff_ids", &image->layers);
	json_get_texts(json_get(json, "RootFS"), "Layers", &image->layers);
	json_get_texts(json, "RepoDigests", &image->digests);
	json_get_texts(config, "Entrypoint", &image->entrypoint);
	json_get_texts(config, "Cmd", &image->command);
	json_get_texts(config, "Env", &image->env);
	image_health_argv(json_get(config, "Healthcheck"), &image->health);
	image_health_argv(json_get(json, "Healthcheck"), &image->health);
	struct json_object *volumes = json_get(config, "Volumes");
	if (json_object_is_type(volumes, json_type_object)) {
		json_object_object_foreach(volumes, path, unused) {
			(void)unused;
			strv_add(&image->volumes, path);
		}
	}
	strv_sort(&image->volumes);
	strv_sort(&image->digests);

	const char *machine = text_or(either(json, "architecture", "Architecture"), "unknown");
	image->platform = xasprintf("%s/%s", text_or(either(json, "os", "Os"), "linux"), machine);
	image->workdir = xstrdup(text_or(json_get(config, "WorkingDir"), "/"));
	image->has_workdir = text_or(json_get(config, "WorkingDir"), NULL);
	image->source = xstrdup(json_compact(json));
	image->identity = identity_of(image, text_or(json_get(config, "User"), ""));
	if (!image->layers.count)
		return error_set(err, -EINVAL, "the image has no layers");
	if (!text_equal(machine, abis[ABI_NATIVE].go_name) &&
	    !(text_equal(machine, "386") && text_equal(abis[ABI_NATIVE].go_name, "amd64")))
		return error_set(err, -ENOEXEC,
				 "the image is for %s and this machine is %s; under emulation the "
				 "syscalls would be the emulator's",
				 image->platform, abis[ABI_NATIVE].go_name);
	*out = MOVE(image);
	return 0;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	struct strv *lists[] = { &image->layers,  &image->digests, &image->entrypoint,
				 &image->command, &image->env,	   &image->volumes,
				 &image->health };
	for (size_t i = 0; i < COUNT(lists); i++)
		strv_free(lists[i]);
	free(image->handle);
	free(image->identity);
	free(image->platform);
	free(image->workdir);
	free(image->source);
	free(image->etc);
	free(image);
}
