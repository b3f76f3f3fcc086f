#include "base/alloc.h"
#include "base/child.h"
#include "base/text.h"
#include "cli/common.h"
#include "sandbox/cgroup.h"
#include "sandbox/guests.h"
#include "tracer/command_trace.h"

#include <sys/utsname.h>
#include <unistd.h>

/* `fix` is NULL when all is well. */
static bool add(struct json_object *list, const char *name, const char *detail, const char *fix)
{
	struct json_object *entry = json_push(list, json_object_new_object());
	json_set_text(entry, "name", name);
	json_set_bool(entry, "ok", !fix);
	json_set_text(entry, "detail", detail);
	if (fix)
		json_set_text(entry, "fix", fix);
	return !fix;
}

static const char *engine_fix(const char *name, int failure)
{
	if (failure == -ENOTSUP)
		return "enable the memory, cpu and pids controllers and swap accounting, or use "
		       "another engine";
	if (text_equal(name, "oci"))
		return failure == -EPERM ? "run as root, or use Docker"
					 : "apt install crun skopeo umoci";
	if (text_equal(name, "docker"))
		return failure == -ENOENT
			       ? "apt install docker.io"
			       : "start the daemon, check DOCKER_HOST, and join the group docker";
	return failure == -ENOENT ? "apt install podman" : "see what `podman info` says";
}

static bool check_engine(struct json_object *list, struct engine_choice choice)
{
	struct error err;
	AUTO(engine_close) struct engine *engine = NULL;
	int r = engine_open(choice, &engine, &err);
	if (r < 0)
		return add(list, choice.name, err.text, engine_fix(choice.name, r));
	AUTO(free) char *skopeo = child_find("skopeo"), *umoci = child_find("umoci");
	if (text_equal(choice.name, "oci") && (!skopeo || !umoci))
		return add(list, choice.name, "cannot unpack images", "apt install skopeo umoci");
	AUTO(free) char *versions = engine_describe(engine);
	AUTO(free)
	char *detail = xasprintf("%s enforces memory, swap, CPU and pids limits", versions);
	return add(list, choice.name, detail, NULL);
}

/* Traces a real run of snug's own probe, which takes both ptrace and seccomp. */
static bool check_tracing(struct json_object *list)
{
	struct error err;
	AUTO(free) char *guests = NULL;
	if (guests_dir(&guests, &err) < 0)
		return add(list, "tracing", err.text, "set SNUG_CACHE to a folder of your own");
	AUTO(strv_free) struct strv argv = { 0 };
	strv_addf(&argv, "%s/probe", guests);
	AUTO(filter_free) struct filter *filter = NULL;
	AUTO(command_trace_free) struct command_trace traced = { 0 };
	if (recording_filter(&(struct policy_input){ ABI_NATIVE }, true, &filter, &err) < 0 ||
	    command_trace_on_host(&argv, (struct trace_plan){ filter, true }, (int[]){ -1, -1, -1 },
				  &traced, &err) < 0)
		return add(list, "tracing", err.text,
			   "use Linux 5.3 or later with kernel.yama.ptrace_scope at most 1, and a "
			   "SNUG_CACHE "
			   "that is not mounted noexec");
	return add(list, "tracing", "ptrace and seccomp filters work", NULL);
}

static int run(const struct invocation *call, struct error *err)
{
	static const char *const layouts[] = { "v1", "v1 beside an unused v2", "v2" };
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", false);
	struct json_object *list = json_set_array(result, "checks");
	struct utsname host;
	if (uname(&host) < 0)
		return error_errno(err, "uname");
	AUTO(free)
	char *machine = xasprintf("Linux %s on %s, cgroups %s, uid %u", host.release, host.machine,
				  layouts[cgroup_layout()], geteuid());
	add(list, "host", machine, NULL);

	const char *usable = NULL;
	struct engine_choice choice = engine_choice_of(call);
	for (size_t i = 0; (choice.name = engine_name_at(i)); i++)
		if ((!call->engine || text_equal(call->engine, choice.name)) &&
		    check_engine(list, choice) && !usable)
			usable = choice.name;
	bool fine = check_tracing(list) && usable;
	json_set_bool(result, "ok", fine);
	json_set_text(result, "engine", usable);
	if (call->json) {
		out_json(result);
		return fine ? STATUS_FINE : STATUS_FINDING;
	}

	JSON_EACH(entry, list) {
		const char *fix = json_get_text(entry, "fix");
		out_styled(fix ? STYLE_WARN : STYLE_GOOD, "%-3s", fix ? "no" : "ok");
		out(" %-8s %s\n", json_get_text(entry, "name"), json_get_text(entry, "detail"));
		if (fix)
			out("%13sfix: %s\n", "", fix);
	}
	if (usable)
		out("snug will use the %s engine.\n", usable);
	else
		out("No engine can run the sandbox here.\n");
	return fine ? STATUS_FINE : STATUS_FINDING;
}

VERB(doctor) = {
	.name = "doctor",
	.order = 140,
	.summary = "show what this host can enforce, and how to fix what it cannot",
	.usage = "",
	.example = "snug doctor",
	.run = run,
};
