/* The sandbox description as an OCI runtime config, with the defaults that Docker would add. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "sandbox/cgroup.h"
#include "sandbox/engines/oci.h"
#include "sandbox/machine.h"

#include <unistd.h>

#define CPU_PERIOD 100000
#define RESOLVED_MAX 16

static const char *const namespaces[] = { "pid", "network", "ipc", "uts", "mount", "cgroup", NULL };

static void add_rlimit(struct json_object *list, const char *type, uint64_t value)
{
	struct json_object *limit = json_push(list, json_object_new_object());
	json_set_text(limit, "type", type);
	json_set_int(limit, "soft", (int64_t)value);
	json_set_int(limit, "hard", (int64_t)value);
}

static void set_process(struct json_object *process, const struct sandbox *sandbox)
{
	const struct weakness *weakness = &sandbox->weakness;
	struct json_object *user = json_set_object(process, "user");
	json_set_int(user, "uid", weakness->as_root ? 0 : sandbox_uid());
	json_set_int(user, "gid", weakness->as_root ? 0 : sandbox_gid());
	json_set_int(user, "umask", 022);
	json_set(process, "args", json_texts(sandbox->argv));
	json_set_text(process, "cwd", sandbox->cwd ? sandbox->cwd : sandbox->image->workdir);
	json_set_bool(process, "noNewPrivileges", !weakness->new_privileges);

	AUTO(strv_free) struct strv env = {};
	machine_environment(sandbox, &env);
	STRV_EACH(setting, &sandbox->image->env)
		if (!settings_find(&env, setting))
			strv_add(&env, settings_find(&sandbox->image->env, setting));
	strv_add(&env, weakness->variable);
	json_set(process, "env", json_texts(&env));

	struct json_object *capabilities = json_set_object(process, "capabilities");
	static const char *const sets[] = { "bounding", "effective", "permitted", "inheritable",
					    "ambient" };
	for (size_t i = 0; i < COUNT(sets); i++)
		json_set(capabilities, sets[i],
			 json_fixed_texts(TEXTS(i == 0 ? weakness->capability : NULL)));

	struct json_object *rlimits = json_set_array(process, "rlimits");
	add_rlimit(rlimits, "RLIMIT_NOFILE", sandbox_open_files(false));
	add_rlimit(rlimits, "RLIMIT_FSIZE", sandbox->limits.file);
	add_rlimit(rlimits, "RLIMIT_CORE", 0);
}

static void add_mount(struct json_object *list, const struct image *image, const char *type,
		      const char *source, const char *target, const char *options)
{
	const char *mode = strstr(options, ",mode=");
	oci_prepare_mount_point(image, source, target,
				mode ? (mode_t)strtol(strchr(mode, '=') + 1, NULL, 8) : 0);
	struct json_object *mount = json_push(list, json_object_new_object());
	json_set_text(mount, "destination", target);
	json_set_text(mount, "type", type);
	json_set_text(mount, "source", source ? source : type);
	AUTO(strv_free) struct strv each = {};
	strv_split(&each, options, ",");
	json_set(mount, "options", json_texts(&each));
}

static int set_mounts(struct json_object *list, const struct launch *launch, struct error *err)
{
	static const char *const standard[][3] = {

		{ "tmpfs", "/dev", "nosuid,noexec,mode=755,size=64k" },
		{ "devpts", "/dev/pts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620,gid=5" },
		{ "tmpfs", "/dev/shm", "nosuid,noexec,nodev,mode=1777,size=65536k" },
		{ "sysfs", "/sys", "nosuid,noexec,nodev,ro" },
		{ "cgroup", CGROUP_ROOT, "nosuid,noexec,nodev,ro" },
	};
	const struct image *image = launch->sandbox->image;
	oci_prepare_mount_point(image, NULL, image->workdir, 0);
	/* Through /proc/PID/mem, a child could rewrite an entrypoint that does not guard itself. */
	const struct sandbox *sandbox = launch->sandbox;
	bool guarded = sandbox->is_call && !sandbox->builtin && !sandbox->writes_proc;
	add_mount(list, image, "proc", NULL, "/proc",
		  guarded ? "nosuid,noexec,nodev,ro" : "nosuid,noexec,nodev");
	for (size_t i = 0; i < COUNT(standard); i++)
		add_mount(list, image, standard[i][0], NULL, standard[i][1], standard[i][2]);

	AUTO(mounts_free) struct mounts mounts = {};
	TRY(sandbox_mounts(launch->sandbox, launch->dir, &mounts, err));
	for (size_t i = 0; i < mounts.count; i++) {
		const struct mount *mount = &mounts.items[i];
		AUTO(free)
		char *options = xasprintf(
			"%s%s", mount->source ? "bind,rprivate,nosuid,nodev," : "", mount->options);
		add_mount(list, image, mount->source ? "bind" : "tmpfs", mount->source,
			  mount->target, options);
	}
	return 0;
}

static void set_resources(struct json_object *resources, const struct sandbox *sandbox)
{
	const struct limits *limits = &sandbox->limits;
	struct json_object *memory = json_set_object(resources, "memory");
	json_set_int(memory, "limit", (int64_t)limits->memory);
	/* Without swap accounting, cgroup_check() has made sure that there is no swap. */
	if (cgroup_layout() == CGROUP_V2 ||
	    access(CGROUP_ROOT "/memory/memory.memsw.limit_in_bytes", F_OK) == 0)
		json_set_int(memory, "swap",
			     (int64_t)limits->memory * (1 + sandbox->weakness.swap));

	struct json_object *cpu = json_set_object(resources, "cpu");
	json_set_int(cpu, "quota", (int64_t)(limits->cpus * CPU_PERIOD + 0.5));
	json_set_int(cpu, "period", CPU_PERIOD);
	json_set_int(json_set_object(resources, "pids"), "limit", (int64_t)limits->pids);

	/* The runtime adds the standard devices to this. */
	struct json_object *none =
		json_push(json_set_array(resources, "devices"), json_object_new_object());
	json_set_bool(none, "allow", false);
	json_set_text(none, "access", "rwm");
}

static void set_namespaces(struct json_object *list, const struct sandbox *sandbox)
{
	const struct engine *engine = sandbox->engine;
	TEXTS_EACH(kind, namespaces) {
		if (text_equal(kind, sandbox->weakness.namespace) ||
		    (text_equal(kind, "cgroup") && cgroup_layout() != CGROUP_V2))
			continue;
		struct json_object *entry = json_push(list, json_object_new_object());
		json_set_text(entry, "type", kind);
		if (text_equal(kind, "network") && sandbox->socketless &&
		    engine->has_empty_network) {
			AUTO(free) char *path = path_join(engine->stage_dir, STAGE_NETWORK);
			json_set_text(entry, "path", path);
		}
	}
}

static void set_isolation(struct json_object *section, const struct weakness *weakness)
{
	if (weakness->device)
		json_set_text(
			json_push(json_set_array(section, "devices"), json_object_new_object()),
			"path", weakness->device);
	if (weakness->unmasked)
		return;
	json_set(section, "maskedPaths",
		 json_fixed_texts(TEXTS("/proc/acpi", "/proc/asound", "/proc/interrupts",
					"/proc/kcore", "/proc/keys", "/proc/latency_stats",
					"/proc/sched_debug", "/proc/scsi", "/proc/timer_list",
					"/proc/timer_stats", "/sys/devices/virtual/powercap",
					"/sys/firmware")));
	json_set(section, "readonlyPaths",
		 json_fixed_texts(TEXTS("/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys",
					"/proc/sysrq-trigger")));
}

/* `*out` stays NULL if there is to be no filter. */
static int resolve_profile(const struct sandbox *sandbox, struct json_object **out,
			   struct error *err)
{
	if (text_equal(sandbox->seccomp, SECCOMP_NONE))
		return 0;
	AUTO(engine_model_free) struct engine_model model = engine_model_of(sandbox->engine);
	strv_add(&model.caps, sandbox->weakness.capability);
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(profile_parse(sandbox->seccomp, strlen(sandbox->seccomp), &model, &profile, err));
	if (profile->unconfined)
		return 0;
	AUTO(profile_free) struct profile *applied = profile_select(profile, &model);
	*out = profile_to_json(applied);
	return 0;
}

static char *resolved_ahead(const struct sandbox *sandbox)
{
	const struct engine *engine = sandbox->engine;
	for (size_t i = 0; !sandbox->weakness.capability && i < engine->profiles.count; i++)
		if (text_equal(engine->profiles.items[i], sandbox->seccomp))
			return engine->resolved.items[i];
	return NULL;
}

void oci_resolve_ahead(const struct sandbox *sandbox)
{
	struct engine *engine = sandbox->engine;
	struct error ignored;
	AUTO(json_object_put) struct json_object *resolved = NULL;
	if (sandbox->weakness.capability || resolved_ahead(sandbox) ||
	    resolve_profile(sandbox, &resolved, &ignored) < 0 || !resolved)
		return;
	if (engine->profiles.count == RESOLVED_MAX) {
		strv_free(&engine->profiles);
		strv_free(&engine->resolved);
	}
	strv_add(&engine->profiles, sandbox->seccomp);
	strv_add(&engine->resolved, json_compact(resolved));
}

static int set_seccomp(struct json_object *section, const struct sandbox *sandbox,
		       struct error *err)
{
	char *ready = resolved_ahead(sandbox);
	struct json_object *resolved = ready ? json_verbatim(ready) : NULL;
	if (!ready)
		TRY(resolve_profile(sandbox, &resolved, err));
	if (resolved)
		json_set(section, "seccomp", resolved);
	return 0;
}

int oci_spec(const struct launch *launch, struct json_object **out, struct error *err)
{
	const struct sandbox *sandbox = launch->sandbox;
	AUTO(json_object_put) struct json_object *spec = json_object_new_object();
	json_set_text(spec, "ociVersion", "1.0.2");
	json_set_text(spec, "hostname", SANDBOX_HOSTNAME);
	struct json_object *root = json_set_object(spec, "root");
	json_set_text(root, "path", sandbox->image->handle);
	json_set_bool(root, "readonly", !sandbox->weakness.writable_root);
	set_process(json_set_object(spec, "process"), sandbox);
	TRY(set_mounts(json_set_array(spec, "mounts"), launch, err));

	struct json_object *section = json_set_object(spec, "linux");
	AUTO(free) char *cgroup = xasprintf("/%s", launch->id);
	json_set_text(section, "cgroupsPath", cgroup);
	set_resources(json_set_object(section, "resources"), sandbox);
	set_namespaces(json_set_array(section, "namespaces"), sandbox);
	set_isolation(section, &sandbox->weakness);
	TRY(set_seccomp(section, sandbox, err));
	*out = MOVE(spec);
	return 0;
}

static int64_t resource(struct json_object *section, const char *group, const char *key)
{
	return json_object_get_int64(
		json_get(json_get(json_get(section, "resources"), group), key));
}

static void inspect_namespaces(struct json_object *list, struct inspection *out)
{
	static const char *const kinds[] = { "network", "pid", "ipc", "uts" };
	for (size_t i = 0; i < COUNT(kinds); i++) {
		bool own = false;
		JSON_EACH(entry, list)
			own |= text_equal(json_get_text(entry, "type"), kinds[i]);
		if (!own)
			strv_addf(&out->shared, "%s=host", kinds[i]);
	}
}

int oci_inspect(const struct engine *engine, const char *dir, const char *id,
		struct inspection *out, struct error *err)
{
	(void)engine, (void)id;
	AUTO(free) char *path = path_join(dir, "config.json");
	AUTO(json_object_put) struct json_object *spec = NULL;
	TRY(json_load(path, 4 * PROFILE_SIZE_LIMIT, JSON_STRICT, &spec, err));
	struct json_object *section = json_get(spec, "linux"), *process = json_get(spec, "process");

	out->no_new_privileges = json_object_get_boolean(json_get(process, "noNewPrivileges"));
	json_get_texts(process, "env", &out->env);
	json_get_texts(json_get(process, "capabilities"), "bounding", &out->caps);
	inspect_namespaces(json_get(section, "namespaces"), out);
	JSON_EACH(device, json_get(section, "devices"))
		strv_add(&out->devices, json_get_text(device, "path"));
	JSON_EACH(mount, json_get(spec, "mounts"))
		if (text_equal(json_get_text(mount, "type"), "bind"))
			inspection_add_mount(out, json_get_text(mount, "source"),
					     json_get_text(mount, "destination"), "bind");

	struct json_object *seccomp = json_get(section, "seccomp");
	out->seccomp = xstrdup(seccomp ? json_compact(seccomp) : SECCOMP_NONE);
	out->memory = resource(section, "memory", "limit");
	int64_t with_swap = resource(section, "memory", "swap");
	out->memory_and_swap = with_swap ? with_swap : out->memory;
	out->pids = resource(section, "pids", "limit");
	out->cpus = (double)resource(section, "cpu", "quota") / CPU_PERIOD;
	return 0;
}
