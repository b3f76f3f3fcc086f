#include "cli/common.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/protocol.h"

#include <stdio.h>
#include <unistd.h>

struct engine_choice engine_choice_of(const struct invocation *call)
{
	return (struct engine_choice){ call->engine, flag_value(call, "runtime"), out_feedback };
}

int engine_model_from_flags(const struct invocation *call, struct engine_model *out,
			    struct error *err)
{
	AUTO(strv_free) struct strv caps = { 0 };
	flag_list(call, "caps", &caps);
	return engine_model_choose((struct model_choice){ call->engine, flag_value(call, "runtime"),
							  flag_value(call, "arch"), &caps },
				   out, err);
}

int subject_open(const struct invocation *call, const char *file, struct subject *out,
		 struct error *err)
{
	TRY(engine_model_from_flags(call, &out->model, err));
	file = file ? file : flag_value(call, "profile");
	out->tool = flag_value(call, "tool");
	if (file && out->tool)
		return error_set(err, -EINVAL,
				 "--tool picks one of the project's profiles, not a file");
	if (!file) {
		const struct tool *tool;
		TRY(project_open(call->dir, NEED_LOCK, &out->project, err));
		if (out->tool)
			TRY(manifest_tool(out->project->manifest, out->tool, &tool, err));
		if (!flag_value(call, "arch"))
			out->model.abi = out->project->lock->abi;
	}
	out->path = file ? xstrdup(file) : project_profile_path(out->project, out->tool);
	return profile_load(out->path, &out->model, &out->profile, err);
}

int subject_compile(const struct subject *subject, struct filter **out, struct error *err)
{
	int r = filter_compile(subject->profile, &subject->model, out, err);
	return r < 0 ? error_wrap(err, r, "%s", subject->path) : 0;
}

void subject_free(struct subject *subject)
{
	project_free(subject->project);
	profile_free(subject->profile);
	engine_model_free(&subject->model);
	free(subject->path);
}

struct call_request call_request_of(const struct invocation *call)
{
	const char *args = call->args.count > 1 ? call->args.items[1] : "{}";
	return (struct call_request){ call->dir,
				      call->args.count ? call->args.items[0] : NULL,
				      text_equal(args, "-") ? NULL : args,
				      STDIN_FILENO,
				      flag_value(call, "work"),
				      engine_choice_of(call) };
}

int write_product(const struct invocation *call, const void *data, size_t length, struct error *err)
{
	const char *path = flag_value(call, "output");
	if (!path || text_equal(path, "-")) {
		fwrite(data, 1, length, stdout);
		return 0;
	}
	TRY(file_replace(path, data, length, err));
	if (call->json)
		out_json_written(path);
	return 0;
}

const int *workload_stdio(const struct invocation *call)
{
	static const int own[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
	static const int aside[] = { STDIN_FILENO, STDERR_FILENO, STDERR_FILENO };
	return text_equal(call->format, "text") ? own : aside;
}

void note_all(const struct strv *notes)
{
	STRV_EACH(note, notes)
		out_note("%s", note);
}

int last_checks_path(const char *dir, char **out, struct error *err)
{
	AUTO(free) char *real = realpath(dir, NULL);
	return real ? cache_entry("checks", real, out, err) : error_errno(err, "%s", dir);
}
