#include "cli/common.h"

#include "base/file.h"
#include "base/text.h"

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

int profile_choice_of(const struct invocation *call, const char *file, struct profile_choice *out,
		      struct error *err)
{
	*out = (struct profile_choice){ call->dir, file ? file : flag_value(call, "profile"),
					flag_value(call, "tool"),
					.keep_abi = flag_value(call, "arch") };
	return engine_model_from_flags(call, &out->model, err);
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
