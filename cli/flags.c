#include "cli/flags.h"

#include "base/file.h"
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

struct engine_choice engine_choice_of(const struct invocation *invocation)
{
	return (struct engine_choice){ invocation->engine, flag_value(invocation, "runtime"),
				       out_feedback };
}

struct workdir_choice workdir_choice_of(const struct invocation *invocation)
{
	return (struct workdir_choice){ flag_value(invocation, "work"), invocation->dir,
					flag_value(invocation, "adopt") };
}

int engine_model_from_flags(const struct invocation *invocation, struct engine_model *out,
			    struct error *err)
{
	AUTO(strv_free) struct strv caps = {};
	flag_list(invocation, "caps", &caps);
	return engine_model_choose((struct model_choice){ invocation->engine,
							  flag_value(invocation, "runtime"),
							  flag_value(invocation, "arch"), &caps },
				   out, err);
}

int profile_choice_of(const struct invocation *invocation, const char *file,
		      struct profile_choice *out, struct error *err)
{
	*out = (struct profile_choice){ invocation->dir,
					file ? file : flag_value(invocation, "profile"),
					flag_value(invocation, "tool"),
					.keep_abi = flag_value(invocation, "arch") };
	return engine_model_from_flags(invocation, &out->model, err);
}

struct call_request call_request_of(const struct invocation *invocation)
{
	const char *args = invocation->args.count > 1 ? invocation->args.items[1] : "{}";
	return (struct call_request){ invocation->dir,
				      invocation->args.count ? invocation->args.items[0] : NULL,
				      text_equal(args, "-") ? NULL : args,
				      STDIN_FILENO,
				      workdir_choice_of(invocation),
				      engine_choice_of(invocation) };
}

int write_product(const struct invocation *invocation, const void *data, size_t length,
		  struct error *err)
{
	const char *path = flag_value(invocation, "output");
	if (!path || text_equal(path, "-")) {
		fwrite(data, 1, length, stdout);
		return 0;
	}
	TRY(file_replace(path, data, length, err));
	if (invocation->json)
		out_json_written(path);
	return 0;
}

const int *workload_stdio(const struct invocation *invocation)
{
	static const int own[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
	static const int aside[] = { STDIN_FILENO, STDERR_FILENO, STDERR_FILENO };
	return text_equal(invocation->format, "text") ? own : aside;
}
