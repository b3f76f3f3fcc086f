#include "tracer/command_trace.h"

#include "base/alloc.h"
#include "base/child.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/policy.h"
#include "sandbox/engines/driver.h"
#include "sandbox/guests.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define DRAIN_MS 50

int command_trace_prepare(const struct strv *words, struct feedback feedback,
			  struct run_command *command, struct engine **engine, struct error *err)
{
	AUTO(strv_free) struct strv dropped = {};
	TRY(command_parse(words, command, err));
	command_drop(command, TEXTS("rm"), NULL);
	command_drop(command,
		     TEXTS("detach", "restart", "sig-proxy", "detach-keys", "attach", "rmi"),
		     &dropped);
	command_note_dropped(&dropped, feedback);
	*engine = engine_for_command(command, feedback);
	return 0;
}

void command_trace_free(struct command_trace *traced)
{
	trace_free(&traced->trace);
	free(MOVE(traced->trouble));
	container_release(MOVE(traced->container));
}

/* From here on, these signals are the workload's. They stay blocked while the result is written. */
static int take_over_signals(void)
{
	static const int passed[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT(passed); i++)
		sigaddset(&set, passed[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

static int check_trace(const struct command_trace *traced, const char *ending, struct error *err)
{
	if (traced->trace.failure)
		return error_set(err, -ECHILD, "%s", traced->trace.failure);
	/* Each call is reported before it is made, so a kill that follows a stop loses nothing. */
	if (traced->trace.complete || (traced->trace.stopping && traced->status == 128 + SIGKILL))
		return 0;
	return error_set(err, -ECHILD, "the trace was cut short: %s", ending);
}

int command_trace_on_host(const struct strv *command, struct trace_plan plan, const int stdio[3],
			  struct command_trace *out, struct error *err)
{
	AUTO(free) char *guests = NULL;
	TRY(guests_dir(&guests, err));
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "socketpair");
	AUTO(fd_close) int ours = ends[0], theirs = ends[1], signals = take_over_signals();
	fd_pass_on(theirs, true);

	AUTO(strv_free) struct strv argv = {};
	strv_addf(&argv, "%s/tracer", guests);
	strv_addf(&argv, "%d", theirs);
	strv_append(&argv, command);
	pid_t tracer;
	TRY(child_start(&argv, stdio, &tracer, err));
	fd_close(&theirs);

	AUTO(buf_free) struct buf greeting = {}, channel = {};
	plan.await_all = true;
	trace_encode(&plan, &greeting);
	bool open = send(ours, greeting.data, greeting.length, MSG_NOSIGNAL) >= 0;
	fcntl(ours, F_SETFL, O_NONBLOCK);
	while (open) {
		/* Waking us for each new call would cost the tracer more than the call's stack. */
		struct pollfd fds[] = { { ours, POLLRDHUP }, { signals, POLLIN } };
		struct signalfd_siginfo info;
		poll(fds, COUNT(fds), DRAIN_MS);
		/* What comes from the terminal has reached the whole process group already. */
		if (fds[1].revents && read(signals, &info, sizeof(info)) > 0 &&
		    info.ssi_code != SI_KERNEL)
			kill(tracer, (int)info.ssi_signo);
		open = fd_read_all(ours, SIZE_MAX, &channel) == -EAGAIN;
	}
	out->status = child_wait(tracer);
	trace_decode(&channel, &out->trace);
	return check_trace(out, "the tracer was killed", err);
}

static void raise_limit(struct run_command *command, const char *name, uint64_t share)
{
	const char *text = command_option(command, name);
	uint64_t limit;
	if (!text || !text_to_size(text, &limit) || !limit)
		return;
	command_drop(command, TEXTS(name), NULL);
	strv_addf(&command->options, "--%s=%" PRIu64, name, limit + share);
}

static void find_argv(const struct engine *engine, const struct run_command *command,
		      const struct image *image, struct strv *argv)
{
	const char *entrypoint = command_option(command, "entrypoint");
	struct error ignored;
	AUTO(json_object_put) struct json_object *words = NULL;
	if (!entrypoint) {
		strv_append(argv, &image->entrypoint);
	} else if (engine->driver->entrypoint_lists && *entrypoint == '[' &&
		   json_parse(entrypoint, strlen(entrypoint), JSON_STRICT, &words, &ignored) == 0) {
		JSON_EACH(word, words)
			strv_add(argv, json_as_text(word));
	} else if (*entrypoint) {
		strv_add(argv, entrypoint);
	}
	strv_append(argv, command->args.count || entrypoint ? &command->args : &image->command);
}

static void find_health(const struct run_command *command, const struct image *image,
			struct strv *health)
{
	const char *own = command_option(command, "health-cmd");
	if (own && *own && !text_equal(own, "none"))
		strv_add(health, "/bin/sh", "-c", own);
	else if (!own && !command_switch(command, "no-healthcheck"))
		strv_append(health, &image->health);
}

/*
 * The profile of the container itself, which binds the tracer and any `docker exec`. Guarded calls
 * go to a tracer: ours gives its tracees their real verdict, and for all others they fail.
 */
static char *outer_profile(void)
{
	struct access_entry needs = { .syscalls = {} };
	strv_add(&needs.syscalls, "ptrace", "process_vm_readv", "socket");
	AUTO(policy_free) struct policy policy = {};
	policy_add_recording(&policy, &(struct policy_input){ ABI_NATIVE, .allow = { &needs, 1 } });
	strv_free(&needs.syscalls);

	AUTO(profile_free) struct profile *profile = policy_profile(&policy);
	profile->default_action = SECCOMP_RET_TRACE | EPERM;
	for (size_t i = 0; i < profile->rule_count; i++)
		if (!verdict_allows(profile->rules[i].action))
			profile->rules[i].action = profile->default_action;
	return profile_to_text(profile);
}

static int follow(struct container *container, struct error *err)
{
	/* Until it exists there is nothing to pass a signal to, and Ctrl-C simply ends snug. */
	TRY(container_await_creation(container, err));
	AUTO(fd_close) int signals = take_over_signals();
	while (!container->ended) {
		struct pollfd extra = { signals, POLLIN };
		struct signalfd_siginfo info;
		TRY(containers_poll(&container, 1, &extra, 1, -1, err));
		if (extra.revents && read(signals, &info, sizeof(info)) > 0)
			container_signal(container, (int)info.ssi_signo);
	}
	return 0;
}

int command_trace_in_container(struct engine *engine, struct run_command *command,
			       struct trace_plan plan, const int stdio[3],
			       struct command_trace *out, struct error *err)
{
	AUTO(image_free) struct image *image = NULL;
	TRY(engine_resolve(engine, command->image, ".", &image, err));
	AUTO(strv_free) struct strv argv = {}, health = {};
	find_argv(engine, command, image, &argv);
	find_health(command, image, &health);
	if (!argv.count)
		return error_set(err, -EINVAL, "neither %s nor the command says what to run",
				 command->image);

	command_drop(command, command_replaced_options, NULL);
	raise_limit(command, "memory", TRACER_MEMORY);
	raise_limit(command, "memory-swap", TRACER_MEMORY);
	raise_limit(command, "pids-limit", TRACER_PIDS);

	AUTO(free) char *outer = outer_profile();
	struct sandbox sandbox = { engine,	     image,	    command,
				   .seccomp = outer, .argv = &argv, .stdio = stdio };
	plan.health = &health;
	out->has_health = health.count > 0;
	TRY(trace_start(&sandbox, &plan, &out->container, err));
	struct container *container = out->container;
	container_send(container, "", 0);
	TRY(follow(container, err));

	AUTO(free) char *ending = outcome_text(&container->outcome);
	if (container->outcome.ending == ENDING_ENGINE)
		return error_set(err, -ECHILD, "%s", ending);
	out->status = container->outcome.status;
	out->trouble = outcome_kind(&container->outcome) ? xstrdup(ending) : NULL;
	trace_decode(&container->outcome.channel, &out->trace);
	return check_trace(out, ending, err);
}
