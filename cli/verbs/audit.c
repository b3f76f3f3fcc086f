#include "auditor/audit.h"
#include "base/alloc.h"
#include "base/text.h"
#include "cli/denial.h"
#include "cli/verbs/audit.h"

static void print_json(const struct audit *audit, bool allowing)
{
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", audit->ok);
	engine_add_to_json(audit->box.engine, result);
	json_set(result, "runtime_needs", json_texts(&audit->runtime_needs));
	if (audit->has_result)
		json_set(result, "result", tool_result_to_json(&audit->result));
	json_set_int(result, "status", audit->status);
	json_set(result, "denials", denials_to_json(&audit->denials));
	json_set(result, "fallbacks", json_texts(&audit->fallbacks));
	if (allowing)
		json_set(result, "added", json_texts(&audit->added));
	json_set(result, "notes", json_texts(&audit->notes));
	out_json(result);
}

static void print_text(const struct audit *audit)
{
	if (audit->has_result) {
		AUTO(buf_free) struct buf told = {};
		tool_result_tell(&audit->result, &told);
		AUTO(free) char *text = text_excerpt(buf_text(&told), 300);
		out("%s%s\n", audit->result.error ? "" : "Output: ", text);
	}
	out_styled(STYLE_BOLD, "%zu denial%s on %s\n", audit->denials.count,
		   text_plural(audit->denials.count), engine_describe(audit->box.engine));
	for (size_t i = 0; i < audit->denials.count; i++)
		print_denial(&audit->denials.items[i], "would be allowed by");
	AUTO(free) char *list = strv_join(&audit->fallbacks, " ");
	if (audit->fallbacks.count)
		out_styled(STYLE_DIM, "Given ENOSYS, so that callers fall back: %s\n", list);
	STRV_EACH(note, &audit->notes)
		out("Note: %s.\n", note);
}

static int check_usage(const struct invocation *invocation, struct error *err)
{
	int forms = !!invocation->args.count + !!invocation->command.count +
		    !!flag_value(invocation, "log");
	if (forms != 1)
		return error_set(
			err, -EINVAL,
			"audit takes one of: TOOL ARGS_JSON, -- docker run ..., --log FILE");
	if (!flag_value(invocation, "allow") != !flag_value(invocation, "reason"))
		return error_set(err, -EINVAL, "--allow and --reason TEXT go together");
	if (flag_value(invocation, "allow") && !invocation->args.count)
		return error_set(err, -EINVAL,
				 "--allow edits snug.json, so it goes with TOOL ARGS_JSON");
	return 0;
}

static int run(const struct invocation *invocation, struct error *err)
{
	TRY(check_usage(invocation, err));
	if (flag_value(invocation, "log"))
		return run_audit_log(invocation, err);

	struct audit_request request = {
		.call = call_request_of(invocation),
		.command = &invocation->command,
		.profile = flag_value(invocation, "profile"),
		.allow_reason = flag_value(invocation, "reason"),
		.stdio = workload_stdio(invocation),
	};
	AUTO(audit_free) struct audit audit = {};
	TRY(audit_run(&request, &audit, err));
	if (invocation->json)
		print_json(&audit, request.allow_reason != NULL);
	else
		print_text(&audit);
	return audit.ok ? STATUS_FINE : STATUS_FINDING;
}

VERB(audit) = {
	.name = "audit",
	.order = 70,
	.summary = "show which calls were denied, in whose code, and what would allow them",
	.usage = "[--profile FILE] [--allow --reason TEXT] TOOL ARGS_JSON\n"
		 "[--profile FILE] -- docker run ...\n"
		 "--log FILE",
	.example = "snug audit run_shell '{\"command\": \"ls -l\"}'\n"
		   "dmesg | snug audit --log -",
	.flags =
		(const struct flag[]){
			FLAG_PROFILE,
			FLAGS_WORK,
			{ "allow", NULL,
			  "add the missing entries to snug.json; never a guarded one" },
			{ "reason", "TEXT", "the reason for those entries" },
			{ "log", "FILE",
			  "read audit.log, ausearch, dmesg or journalctl output; - for stdin" },
			{},
		},
	.max_args = 2,
	.takes_command = true,
	.run = run,
};
