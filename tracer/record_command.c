#include "tracer/record_command.h"

#include "base/alloc.h"
#include "base/file.h"
#include "profile/deny.h"
#include "profile/policy.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* Also sets input->start. */
static int trace(const struct record_command_request *request, struct policy_input *input,
		 struct command_recording *out, struct error *err)
{

	AUTO(filter_free) struct filter *filter = NULL;
	TRY(recording_filter(input, &filter, err));
	struct trace_plan plan = { filter, .record = true };
	if (!command_is_engine(request->words)) {
		input->start = START_BARE | START_BARE_CRUN;
		return command_trace_on_host(request->words, plan, request->stdio, &out->traced,
					     err);
	}

	AUTO(command_free) struct run_command command = {};
	TRY(command_trace_prepare(request->words, request->feedback, &command, &out->engine, err));
	input->start = command_start_needs(&command);
	TRY(command_trace_in_container(out->engine, &command, plan, request->stdio, &out->traced,
				       err));
	if (out->traced.has_health && !out->traced.trace.healthy)
		request->feedback.note("warning: the health check never passed, so some of its "
				       "calls may be missing");
	if (out->traced.trace.stopping)
		request->feedback.note("anything run with `%s exec` was not recorded; record it "
				       "apart and use `snug merge`",
				       out->engine->name);
	return 0;
}

static int find_reach(const struct record_command_request *request, struct command_recording *out,
		      struct error *err)
{
	const struct container *container = out->traced.container;
	AUTO(fd_close) int own_root = container ? -1 : open("/", O_PATH | O_CLOEXEC);
	AUTO(analyser_free) struct analyser *analyser = analyser_new((struct waiter){});
	strv_append(&out->unfound, request->programs);
	struct reach_request asked = { analyser, container ? container->outcome.files[0] : own_root,
				       &out->traced.trace.usage, &out->unfound, true };
	request->feedback.progress("Reading the programs", 0, 0);
	int r = traced_code_reach(&out->traced.trace.code, asked, &out->reach, err);
	request->feedback.progress(NULL, 0, 0);
	return r;
}

static int write_profile(const char *path, const struct policy_input *input, size_t *size,
			 struct error *err)
{
	AUTO(policy_free) struct policy policy = {};
	AUTO(filter_free) struct filter *filter = NULL;
	policy_add(&policy, input);
	TRY(policy_compile(&policy, &filter, err));
	*size = explore_size(filter);
	AUTO(free) char *text = policy_text(&policy);
	return file_replace(path, text, strlen(text), err);
}

static bool ended_well(const struct command_trace *traced, uint64_t expected)
{
	int signal = traced->status - 128;
	return !traced->trouble &&
	       ((uint64_t)traced->status == expected || traced->trace.stopping ||
		signal == SIGINT || signal == SIGTERM);
}

int record_command(const struct record_command_request *request, struct command_recording *out,
		   struct error *err)
{
	/* Found out now, and not after an hour's recording. */
	AUTO(file_discard) struct staged_file trial = {};
	TRY(file_stage(request->output, "", 0, &trial, err));
	file_discard(&trial);

	struct policy_input input = { ABI_NATIVE,
				      request->exact,
				      .usage = &out->traced.trace.usage,
				      .allow = request->allow,
				      .deny = request->deny,
				      .breadth = BREADTH_REACH };
	if (deny_check(&input, false, err) < 0)
		return error_wrap(err, -EINVAL, "--deny");
	TRY(trace(request, &input, out, err));
	if (out->traced.trace.unseen)
		return error_set(err, -ECHILD, "%s", out->traced.trace.unseen);
	denials_add_unintended(&out->denials, &input, input.usage);
	if (!request->exact && !out->denials.count) {
		TRY(find_reach(request, out, err));
		input.reach = &out->reach;
	}
	container_release(MOVE(out->traced.container));
	out->summary = call_summary_of(&input, request->feedback);
	if (out->denials.count)
		return 0;
	out->ok = ended_well(&out->traced, request->status) && !out->unfound.count;
	out->written = out->ok || access(request->output, F_OK) < 0;
	return out->written ? write_profile(request->output, &input, &out->size, err) : 0;
}

void command_recording_free(struct command_recording *recording)
{
	denials_free(&recording->denials);
	reach_free(&recording->reach);
	strv_free(&recording->unfound);
	call_summary_free(&recording->summary);
	command_trace_free(&recording->traced);
	engine_close(recording->engine);
}
