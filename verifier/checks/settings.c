/* Checks that are decided from the engine's own account, before anything is started. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/machine.h"
#include "sandbox/work/fitness.h"
#include "verifier/checks/check.h"

#include <sys/stat.h>
#include <unistd.h>

void inspect_privileged(struct check_context *context)
{
	if (context->inspection.privileged)
		check_say(context, CHECK_FAIL, "the container is privileged");
	else
		check_say(context, CHECK_PASS, "the container is not privileged");
}

void inspect_namespace(struct check_context *context)
{
	const char *variant = strchr(context->check->id, '.');
	const char *kind = variant ? variant + 1 : context->check->id;
	STRV_EACH(shared, &context->inspection.shared)
		if (text_after(shared, kind))
			check_say(context, CHECK_FAIL, "the container has %s", shared);
}

void inspect_devices(struct check_context *context)
{
	AUTO(free) char *list = strv_join(&context->inspection.devices, ", ");
	if (*list)
		check_say(context, CHECK_FAIL, "the container is given %s", list);
}

void inspect_lsm(struct check_context *context)
{
	const struct run_command *command = context->job->sandbox.command;
	if (command && text_equal(command_security(command, "apparmor"), "unconfined"))
		check_say(context, CHECK_FAIL, "the command turns AppArmor off");
	if (command && text_equal(command_security(command, "label"), "disable"))
		check_say(context, CHECK_FAIL, "the command turns SELinux labels off");
	check_say(context, CHECK_PASS, "the engine's own security module settings stand");
}

static char *resolved_source(const struct mount *mount)
{
	char *real = realpath(mount->source, NULL);
	return real ? real : xstrdup(mount->source);
}

void inspect_mounts(struct check_context *context)
{
	const char *work = context->job->work_path ? context->job->work_path : WORK_PATH;
	const struct mounts *mounts = &context->inspection.mounts;
	for (size_t i = 0; i < mounts->count; i++) {
		const struct mount *mount = &mounts->items[i];
		AUTO(free) char *source = resolved_source(mount);
		bool chosen = context->job->sandbox.command && text_equal(mount->options, "bind");
		const char *objection = chosen ? workdir_objection_in_use(source) : NULL;
		if (!text_equal(mount->target, work))
			check_say(context, CHECK_FAIL, "%s %s is mounted at %s", mount->options,
				  mount->source, mount->target);
		else if (objection)
			check_say(context, CHECK_FAIL, "the work directory %s is %s", source,
				  objection);
	}
	check_say(context, CHECK_PASS, "%s%s",
		  mounts->count ? "the only host mount is " : "no host mount",
		  mounts->count ? work : "");
}

static bool is_socket(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISSOCK(status.st_mode);
}

static bool offers_engine(const char *source)
{
	static const char *const names[] = {
		"docker.sock",
		"podman.sock",
		"containerd.sock",
		"crio.sock",
		"podman/podman.sock",
		"containerd/containerd.sock",
		"run/docker.sock",
		"run/podman/podman.sock",
		"run/containerd/containerd.sock",
	};
	for (size_t i = 0; i < COUNT(names); i++) {
		AUTO(free) char *path = path_join(source, names[i]);
		if (is_socket(path) || text_equal(path_base(source), names[i]))
			return true;
	}
	const char *host = getenv("DOCKER_HOST");
	const char *own = host ? text_after(host, "unix://") : NULL;
	const char *rest = own ? text_after(own, source) : NULL;
	return is_socket(source) || (rest && (*rest == '/' || text_equal(source, "/")));
}

void inspect_engine_socket(struct check_context *context)
{
	const struct run_command *command = context->job->sandbox.command;
	if (command && command_switch(command, "use-api-socket"))
		check_say(context, CHECK_FAIL, "the command has --use-api-socket");
	for (size_t i = 0; i < context->inspection.mounts.count; i++) {
		const struct mount *mount = &context->inspection.mounts.items[i];
		AUTO(free) char *source = resolved_source(mount);
		if (*source == '/' && offers_engine(source))
			check_say(context, CHECK_FAIL,
				  "%s, mounted at %s, is or holds a host socket", mount->source,
				  mount->target);
	}
	check_say(context, CHECK_PASS, "no mount holds an engine's socket");
}

static bool is_ordinary(const char *name)
{
	return text_after(name, "LC_") ||
	       texts_contain(TEXTS("PATH", "HOME", "HOSTNAME", "TERM", "LANG", "TZ", "CI",
				   "NO_COLOR", "container"),
			     name);
}

static bool seems_secret(const char *name, const char *value)
{
	static const char *const secrets[] = { "SECRET", "TOKEN",  "PASSW", "CREDENTIAL",
					       "_KEY",	 "APIKEY", "_PROXY" };
	for (size_t i = 0; *value && i < COUNT(secrets); i++)
		if (strcasestr(name, secrets[i]))
			return true;
	return false;
}

/* A value that the shell put into the command line cannot be told from one that was typed. */
static bool seems_from_host(const char *name, const char *value)
{
	for (char **own = environ; *own && strlen(value) >= 8 && *value != '/'; own++)
		if (strchr(*own, '=') && text_equal(strchr(*own, '=') + 1, value))
			return true;
	return strlen(value) > 1 && text_equal(getenv(name), value);
}

/* Details give names only, since a value may be a secret. */
void inspect_environment(struct check_context *context)
{
	const struct sandbox *sandbox = &context->job->sandbox;
	AUTO(strv_free) struct strv leaks = {}, literal = {};
	if (!sandbox->command)
		machine_environment(sandbox, &literal);
	STRV_EACH(setting, &context->inspection.env) {
		AUTO(free) char *name = xstrndup(setting, strcspn(setting, "="));
		if (strchr(setting, '=') && !strv_contains(&sandbox->image->env, setting) &&
		    !is_ordinary(name) &&
		    (seems_secret(name, strchr(setting, '=') + 1) ||
		     (!strv_contains(&literal, setting) &&
		      seems_from_host(name, strchr(setting, '=') + 1))))
			strv_add_unique(&leaks, name);
	}
	for (size_t i = 0; sandbox->command && i < sandbox->command->options.count; i++) {
		const char *option = sandbox->command->options.items[i];
		const char *passed = option_value(option, "env");
		if (passed && !strchr(passed, '=') && !is_ordinary(passed))
			strv_add_unique(&leaks, passed);
		if (option_value(option, "env-file") || text_equal(option, "--env-host"))
			strv_add_unique(&leaks, option);
	}
	AUTO(free) char *list = strv_join(&leaks, ", ");
	if (leaks.count)
		check_say(context, CHECK_FAIL, "taken from the host, or named like a secret: %s",
			  list);
	else
		check_say(context, CHECK_PASS, "no variable comes from the host");
}
