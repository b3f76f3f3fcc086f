#include "verifier/doctor.h"

#include "base/alloc.h"
#include "base/text.h"
#include "project/engine_names.h"
#include "sandbox/engines/driver.h"
#include "sandbox/guests.h"
#include "tracer/command_trace.h"

#include <sys/utsname.h>
#include <unistd.h>

/* Returns whether all is well. */
static bool add(struct doctor_report *report, const char *name, const char *detail, const char *fix)
{
	*APPEND(report->items, report->count) = (struct diagnosis){ name, xstrdup(detail), fix };
	return !fix;
}

static bool check_engine(struct doctor_report *report, struct engine_choice choice)
{
	const struct driver *driver = driver_find(choice.name);
	struct error err;
	AUTO(engine_close) struct engine *engine = NULL;
	int r = engine_open(choice, &engine, &err);
	if (r == 0 && driver->check_helpers)
		r = driver->check_helpers(&err);
	if (r == -ENOTSUP)
		return add(report, choice.name, err.text,
			   "enable the memory, cpu and pids controllers and swap accounting, or "
			   "use another engine");
	if (r < 0)
		return add(report, choice.name, err.text, driver->advise(r));
	AUTO(free)
	char *detail =
		xasprintf("%s enforces memory, swap, CPU and pids limits", engine_describe(engine));
	return add(report, choice.name, detail, NULL);
}

/* Traces a real run of snug's own probe, which takes both ptrace and seccomp. */
static bool check_tracing(struct doctor_report *report)
{
	struct error err;
	AUTO(free) char *guests = NULL;
	if (guests_dir(&guests, &err) < 0)
		return add(report, "tracing", err.text, "set SNUG_CACHE to a folder of your own");
	AUTO(strv_free) struct strv argv = {};
	strv_addf(&argv, "%s/probe", guests);
	AUTO(filter_free) struct filter *filter = NULL;
	AUTO(command_trace_free) struct command_trace traced = {};
	if (recording_filter(&(struct policy_input){ ABI_NATIVE }, &filter, &err) < 0 ||
	    command_trace_on_host(&argv, (struct trace_plan){ filter, true }, (int[]){ -1, -1, -1 },
				  &traced, &err) < 0)
		return add(report, "tracing", err.text,
			   "use Linux 5.3 or later with kernel.yama.ptrace_scope at most 1, and a "
			   "SNUG_CACHE that is not mounted noexec");
	return add(report, "tracing", "ptrace and seccomp filters work", NULL);
}

int doctor_examine(struct engine_choice choice, struct doctor_report *out, struct error *err)
{
	static const char *const layouts[] = { "v1", "v1 beside an unused v2", "v2" };
	struct utsname host;
	if (uname(&host) < 0)
		return error_errno(err, "uname");
	AUTO(free)
	char *machine = xasprintf("Linux %s on %s, cgroups %s, uid %u", host.release, host.machine,
				  layouts[cgroup_layout()], geteuid());
	add(out, "host", machine, NULL);

	const char *only = choice.name;
	TEXTS_EACH(name, engine_names) {
		choice.name = name;
		if ((!only || text_equal(only, name)) && check_engine(out, choice) && !out->engine)
			out->engine = name;
	}
	out->ok = check_tracing(out) && out->engine;
	return 0;
}

void doctor_report_free(struct doctor_report *report)
{
	for (size_t i = 0; i < report->count; i++)
		free(report->items[i].detail);
	free(report->items);
}
