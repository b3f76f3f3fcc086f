/* Reads a created container's settings from `docker inspect` or `podman inspect`. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/engines/client.h"

#define PODMAN_DEFAULT_PROFILE "/usr/share/containers/seccomp.json"

static const char *const docker_caps[] = { "CHOWN",
					   "DAC_OVERRIDE",
					   "FSETID",
					   "FOWNER",
					   "MKNOD",
					   "NET_RAW",
					   "SETGID",
					   "SETUID",
					   "SETFCAP",
					   "SETPCAP",
					   "NET_BIND_SERVICE",
					   "SYS_CHROOT",
					   "KILL",
					   "AUDIT_WRITE",
					   NULL };

static int64_t number(struct json_object *object, const char *key)
{
	return json_object_get_int64(json_get(object, key));
}

static int add_caps(struct engine_model *set, const struct strv *names, struct error *err)
{
	STRV_EACH(name, names)
		TRY(engine_model_add_cap(set, name, err));
	return 0;
}

static int read_docker_caps(struct json_object *host, struct inspection *out, struct error *err)
{
	AUTO(strv_free) struct strv defaults = {}, adding = {}, dropping = {};
	AUTO(engine_model_free) struct engine_model base = {}, added = {}, dropped = {};
	strv_extend(&defaults, out->privileged ? TEXTS("all") : docker_caps);
	json_get_texts(host, "CapAdd", &adding);
	json_get_texts(host, "CapDrop", &dropping);
	TRY(add_caps(&base, &defaults, err));
	TRY(add_caps(&added, &adding, err));
	TRY(add_caps(&dropped, &dropping, err));
	strv_append(&out->caps, &added.caps);
	STRV_EACH(cap, &base.caps)
		if (out->privileged || !strv_contains(&dropped.caps, cap))
			strv_add_unique(&out->caps, cap);
	return 0;
}

static void read_namespaces(struct json_object *host, struct inspection *out)
{
	static const char *const modes[][2] = {
		{ "NetworkMode", "network" },
		{ "PidMode", "pid" },
		{ "IpcMode", "ipc" },
		{ "UTSMode", "uts" },
	};
	for (size_t i = 0; i < COUNT(modes); i++) {
		const char *mode = json_get_text(host, modes[i][0]);
		bool own = !mode || !*mode || text_equal(mode, "none") ||
			   (i && (text_equal(mode, "private") || text_equal(mode, "shareable")));
		if (!own)
			strv_addf(&out->shared, "%s=%s", modes[i][1], mode);
	}
}

static void read_devices(struct json_object *host, struct inspection *out)
{
	JSON_EACH(device, json_get(host, "Devices"))
		strv_add(&out->devices, json_get_text(device, "PathOnHost"));
	json_get_texts(host, "DeviceCgroupRules", &out->devices);
	if (json_length(json_get(host, "DeviceRequests")))
		strv_add(&out->devices, "GPUs or other requested devices");
}

/* A volume can be a bind mount in disguise. */
static int read_mount(const struct engine *engine, struct json_object *mount,
		      struct inspection *out, struct error *err)
{
	const char *kind = json_get_text(mount, "Type"), *source = json_get_text(mount, "Source");
	const char *name = json_get_text(mount, "Name"),
		   *target = json_get_text(mount, "Destination");
	AUTO(json_object_put) struct json_object *options = NULL;
	if (!kind || !target || text_equal(kind, "tmpfs"))
		return 0;
	if (text_equal(kind, "volume") && name) {
		TRY(client_run(&engine->program, CLIENT_TIMEOUT, &options, err, "volume", "inspect",
			       "--format={{json .Options}}", name));
		source = json_get_text(options, "device") ? json_get_text(options, "device") : name;
		kind = *source == '/' ? "bind" : kind;
	}
	inspection_add_mount(out, source ? source : "", target, kind);
	return 0;
}

static int read_security(const struct engine *engine, struct json_object *host,
			 struct inspection *out, struct error *err)
{
	const char *seccomp = out->privileged ? SECCOMP_NONE : NULL;
	JSON_EACH(item, json_get(host, "SecurityOpt")) {
		const char *text = json_as_text(item) ? json_as_text(item) : "";
		const char *rest = text_after(text, "no-new-privileges");
		if (rest)
			out->no_new_privileges = !*rest || strchr("1tT", rest[1]);
		rest = text_after(text, "seccomp");
		if (rest && *rest)
			seccomp = text_equal(rest + 1, "builtin") ? NULL : rest + 1;
	}
	if (!is_podman(engine) || text_equal(seccomp, SECCOMP_NONE)) {
		out->seccomp = xstrdup_or_null(seccomp);
		return 0;
	}
	/* Docker keeps the profile's text, and Podman its path. */
	AUTO(buf_free) struct buf text = {};
	TRY(file_read(seccomp ? seccomp : PODMAN_DEFAULT_PROFILE, PROFILE_SIZE_LIMIT, &text, err));
	out->seccomp = buf_take(&text);
	return 0;
}

static void read_limits(struct json_object *host, struct inspection *out)
{
	int64_t quota = number(host, "CpuQuota"), period = number(host, "CpuPeriod");
	out->memory = number(host, "Memory");
	out->memory_and_swap = number(host, "MemorySwap");
	out->pids = number(host, "PidsLimit");
	out->cpus = quota > 0 ? (double)quota / (double)(period > 0 ? period : 100000)
			      : (double)number(host, "NanoCpus") / 1e9;
}

int client_inspect(const struct engine *engine, const char *dir, const char *id,
		   struct inspection *out, struct error *err)
{
	(void)dir;
	AUTO(json_object_put) struct json_object *list = NULL;
	TRY(client_run(&engine->program, CLIENT_TIMEOUT, &list, err, "container", "inspect", id));
	struct json_object *all = json_length(list) ? json_object_array_get_idx(list, 0) : NULL;
	struct json_object *host = json_get(all, "HostConfig");
	if (!host)
		return error_set(err, -EPROTO, "%s inspect gave no HostConfig", engine->name);

	out->privileged = json_object_get_boolean(json_get(host, "Privileged"));
	json_get_texts(json_get(all, "Config"), "Env", &out->env);
	if (is_podman(engine))
		json_get_texts(all, "BoundingCaps", &out->caps);
	else
		TRY(read_docker_caps(host, out, err));
	read_namespaces(host, out);
	read_devices(host, out);
	read_limits(host, out);
	JSON_EACH(mount, json_get(all, "Mounts"))
		TRY(read_mount(engine, mount, out, err));
	return read_security(engine, host, out, err);
}
