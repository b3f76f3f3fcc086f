#include "runner/run.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "profile/seccomp/filter.h"
#include "runner/relay.h"
#include "sandbox/project_sandbox.h"

#include <linux/filter.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define NOT_FOUND 127
#define NOT_RUNNABLE 126

/*
 * The container's profile: the tool's, and what the init process needs. The command itself gets the
 * tool's own filter on top of it.
 */
static int profile_for_init(const char *profile, char **out, struct error *err)
{
	/* They come first, since of two rules without conditions the first wins. */
	static const char needs[] =
		"[{\"names\": [\"kill\", \"prctl\", \"read\", \"rt_sigtimedwait\", \"wait4\"],"
		"  \"action\": \"SCMP_ACT_ALLOW\"},"
		" {\"names\": [\"clone\"], \"action\": \"SCMP_ACT_ALLOW\","
		"  \"args\": [{\"index\": 0, \"op\": \"SCMP_CMP_EQ\", \"value\": 17}]}]";
	static_assert(SIGCHLD == 17);
	AUTO(json_object_put) struct json_object *whole = NULL, *rules = NULL;
	TRY(json_parse(profile, strlen(profile), JSON_STRICT, &whole, err));
	TRY(json_parse(needs, strlen(needs), JSON_STRICT, &rules, err));
	struct json_object *own = json_get(whole, "syscalls");
	JSON_EACH(rule, own)
		json_push(rules, json_object_get(rule));
	json_set(whole, "syscalls", MOVE(rules));
	*out = xstrdup(json_compact(whole));
	return 0;
}

static int start(const struct project_sandbox *box, const struct run_request *request,
		 const struct workdir *work, const int stdio[3], struct container **out,
		 struct error *err)
{
	AUTO(free) char *profile = NULL, *wider = NULL;
	AUTO(filter_free) struct filter *filter = NULL;
	struct engine_model model = engine_model_of(box->engine);
	TRY(project_read_profile(box->project, request->call.tool, &profile, err));
	TRY(filter_from_text(profile, &model, &filter, err));
	TRY(profile_for_init(profile, &wider, err));

	struct sandbox sandbox = project_sandbox_for_call(box, request->call.tool, work);
	sandbox.seccomp = wider;
	sandbox.under_init =
		&(struct buf){ (char *)filter->code, filter->length * sizeof(*filter->code) };
	sandbox.argv = request->argv;
	sandbox.cwd = WORK_PATH;
	sandbox.builtin = false;
	sandbox.stdio = stdio;
	sandbox.limits.timeout = request->timeout;
	sandbox.limits.pids++;
	TRY(container_start(&sandbox, out, err));
	container_send(*out, "", 0);
	return 0;
}

static int pass_signals(struct container *container, struct error *err)
{
	/* Until the command is there, a signal ends snug itself. */
	while (!container->ended && container->stage != STAGE_RUNNING)
		TRY(containers_poll(&container, 1, NULL, 0, -1, err));

	static const int passed[] = { SIGHUP,  SIGINT,	SIGQUIT, SIGTERM,
				      SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH };
	sigset_t set, before;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT(passed); i++) {
		struct sigaction now;
		if (sigaction(passed[i], NULL, &now) == 0 && now.sa_handler != SIG_IGN)
			sigaddset(&set, passed[i]);
	}
	AUTO(fd_close) int signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals < 0)
		return error_errno(err, "signalfd");
	pthread_sigmask(SIG_BLOCK, &set, &before);
	int r = 0;
	for (int number = interrupt_take(); r == 0 && !container->ended;) {
		struct signalfd_siginfo info;
		if (number)
			container_signal(container, number);
		r = containers_poll(&container, 1, &(struct pollfd){ signals, POLLIN }, 1, -1, err);
		number = read(signals, &info, sizeof(info)) > 0 ? (int)info.ssi_signo : 0;
	}
	/* What is left may wait for a reader, and must not be proof against Ctrl-C. */
	interrupt_release();
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return r;
}

static int status_of(const struct outcome *outcome, struct feedback feedback, struct error *err)
{
	AUTO(free) char *cause = outcome_cause(outcome);
	if (outcome->launch_failure) {
		feedback.note("%s", outcome->err.text);
		return outcome->launch_failure == ENOENT ? NOT_FOUND : NOT_RUNNABLE;
	}
	if (outcome->ending != ENDING_EXITED && outcome->ending != ENDING_TIMEOUT &&
	    outcome->ending != ENDING_WORK_FULL)
		return error_set(err, -ECHILD, "%s", cause);
	if (outcome_kind(outcome))
		feedback.note("%s", cause);
	return outcome->ending == ENDING_EXITED ? outcome->status : 128 + SIGKILL;
}

int run_under_tool(const struct run_request *request, struct error *err)
{
	const struct call_request *call = &request->call;
	AUTO(workdir_release) struct workdir work = {};
	AUTO(project_sandbox_close) struct project_sandbox box = {};
	const struct tool *tool;
	TRY(project_open(call->dir, NEED_LOCK, &box.project, err));
	TRY(manifest_tool(box.project->manifest, call->tool, &tool, err));
	if (call->work.path)
		TRY(workdir_open(call->work, &work, err));
	TRY(project_sandbox_open_engine(&box, call->engine, false, err));
	TRY(project_sandbox_check_image(&box, err));
	call->engine.feedback.progress(NULL, 0, 0);

	static struct relay relay;
	AUTO(container_release) struct container *container = NULL;
	TRY(relay_open(&relay, request->stdio, err));
	TRY(start(&box, request, &work, relay.theirs, &container, err));
	TRY(relay_start(&relay, err));
	TRY(pass_signals(container, err));
	int status = status_of(&container->outcome, call->engine.feedback, err);
	container_release(MOVE(container));
	TRY(relay_finish(&relay, err));
	return status;
}
