/* The sandbox description as options of `docker create` and `podman create`. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/engines/client.h"
#include "sandbox/machine.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

/* The Docker client copies these from its own configuration into every container. */
static const char *const proxy_variables[] = {
	"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY",
	"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy",
};

static void keep_proxies_out(const struct sandbox *sandbox, struct strv *argv)
{
	for (size_t i = 0; i < COUNT(proxy_variables); i++) {
		/* Naming a variable that the client does not have leaves it unset. */
		const char *name = proxy_variables[i];
		const char *own = settings_find(&sandbox->image->env, name);
		unsetenv(name);
		if (!sandbox->env || !settings_find(sandbox->env, name))
			strv_add(argv, "--env", own ? own : name);
	}
}

static void add_podman_hardening(struct strv *argv)
{
	struct rlimit processes = {};
	getrlimit(RLIMIT_NPROC, &processes);
	/* Its default is above what root may set on some hosts. */
	if (geteuid() == 0)
		strv_addf(argv, "--ulimit=nproc=%ju",
			  (uintmax_t)(processes.rlim_max < 32768 ? processes.rlim_max : 32768));
	strv_add(argv, "--http-proxy=false", "--env-host=false", "--read-only-tmpfs=false",
		 "--image-volume=ignore", geteuid() ? "--userns=keep-id" : NULL);
}

static void add_hardening(const struct launch *launch, struct strv *argv)
{
	const struct sandbox *sandbox = launch->sandbox;
	const struct weakness *weak = &sandbox->weakness;
	const struct limits *limits = &sandbox->limits;
	strv_addf(argv, "--name=%s", path_base(launch->dir));
	strv_add(argv, "--interactive", "--log-driver=none", "--cap-drop=ALL");
	strv_addf(argv, "--user=%u:%u", weak->as_root ? 0 : sandbox_uid(),
		  weak->as_root ? 0 : sandbox_gid());
	strv_addf(argv, "--memory=%" PRIu64, limits->memory);
	strv_addf(argv, "--memory-swap=%" PRIu64, limits->memory * (1U + weak->swap));
	/* Unlike --cpus, a quota may exceed the machine's CPU count. */
	strv_add(argv, "--cpu-period=100000");
	strv_addf(argv, "--cpu-quota=%.0f", limits->cpus * 100000);
	strv_addf(argv, "--pids-limit=%" PRIu64, limits->pids);
	strv_addf(argv, "--ulimit=nofile=%" PRIu64,
		  sandbox_open_files(!is_podman(sandbox->engine)));
	strv_addf(argv, "--ulimit=fsize=%" PRIu64, limits->file);
	strv_add(argv, "--ulimit=core=0");

	strv_add(argv, weak->writable_root ? NULL : "--read-only");
	strv_add(argv, weak->new_privileges ? NULL : "--security-opt=no-new-privileges");
	strv_add(argv, text_equal(weak->namespace, "network") ? NULL : "--network=none");
	strv_add(argv, text_equal(weak->namespace, "uts") ? NULL : "--hostname=" SANDBOX_HOSTNAME);
	if (weak->namespace)
		strv_addf(argv, "--%s=host", weak->namespace);
	if (weak->capability)
		strv_addf(argv, "--cap-add=%s", weak->capability);
	if (weak->variable)
		strv_addf(argv, "--env=%s", weak->variable);
	if (weak->device)
		strv_addf(argv, "--device=%s", weak->device);
	if (weak->unmasked)
		strv_addf(argv, "--security-opt=%s",
			  is_podman(sandbox->engine) ? "unmask=ALL" : "systempaths=unconfined");

	if (is_podman(sandbox->engine))
		add_podman_hardening(argv);
	else
		keep_proxies_out(sandbox, argv);
	AUTO(strv_free) struct strv env = {};
	machine_environment(sandbox, &env);
	STRV_EACH(setting, &env)
		strv_addf(argv, "--env=%s", setting);
}

/* --mount is read as CSV, so a path with commas or quotes goes in a quoted field. */
static void add_bind(const struct mount *mount, struct strv *argv)
{
	AUTO(buf_free) struct buf source = {};
	for (const char *c = mount->source; *c; c++)
		buf_printf(&source, "%c%s", *c, *c == '"' ? "\"" : "");
	strv_addf(argv, "--mount=type=bind,\"source=%s\",target=%s%s", buf_text(&source),
		  mount->target, text_equal(mount->options, "ro") ? ",readonly" : "");
}

/* Podman takes no owner, and says "the container's user" with U. */
static void add_tmpfs(const struct mount *mount, bool podman, struct strv *argv)
{
	const char *owner = podman ? strstr(mount->options, ",uid=") : NULL;
	strv_addf(argv, "--tmpfs=%s:%.*s%s%s", mount->target,
		  owner ? (int)(owner - mount->options) : INT_MAX, mount->options,
		  owner ? ",U" : "", podman ? ",notmpcopyup" : "");
}

int client_create_argv(const struct launch *launch, struct strv *argv, struct error *err)
{
	const struct sandbox *sandbox = launch->sandbox;
	strv_append(argv, &sandbox->engine->program);
	strv_add(argv, "create", "--label=snug=sandbox", "--no-healthcheck");
	strv_addf(argv, "--label=" LEASE_LABEL "=%s", path_base(launch->dir));
	if (sandbox->command) {
		STRV_EACH(option, &sandbox->command->options)
			if (!launch->profile || !option_security(option, "seccomp"))
				strv_add(argv, option);
	} else {
		add_hardening(launch, argv);
	}
	if (launch->profile)
		strv_addf(argv, "--security-opt=seccomp=%s", launch->profile);

	AUTO(mounts_free) struct mounts mounts = {};
	TRY(sandbox_mounts(sandbox, launch->dir, &mounts, err));
	for (size_t i = 0; i < mounts.count; i++) {
		const struct mount *mount = &mounts.items[i];
		if (mount->source)
			add_bind(mount, argv);
		else
			add_tmpfs(mount, is_podman(sandbox->engine), argv);
	}

	if (sandbox->cwd)
		strv_addf(argv, "--workdir=%s", sandbox->cwd);
	strv_addf(argv, "--entrypoint=%s", sandbox->argv->items[0]);
	strv_add(argv, sandbox->image->handle);
	for (size_t i = 1; i < sandbox->argv->count; i++)
		strv_add(argv, sandbox->argv->items[i]);
	return 0;
}
