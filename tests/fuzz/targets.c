#include "tests/fuzz/targets.h"

#include <assert.h>

#include "auditor/log.h"
#include "base/alloc.h"
#include "base/json.h"
#include "base/json_edit.h"
#include "base/text.h"
#include "image/words.h"
#include "profile/policy.h"
#include "profile/reach/outline.h"
#include "profile/seccomp/lint.h"
#include "project/lock.h"
#include "project/schema.h"
#include "runner/mcp.h"
#include "sandbox/protocol.h"
#include "sandbox/run_command.h"
#include "tests/fuzz/workload.h"
#include "tracer/trace.h"

static void fuzz_manifest(const char *text, size_t length)
{
	struct error err;
	AUTO(manifest_free) struct manifest *manifest = NULL;
	if (manifest_parse(text, length, &manifest, &err) < 0)
		return;
	AUTO(buf_free) struct buf edited = {};
	json_append_in_place(text, length, "allow", "{\"ability\": \"timers\", \"reason\": \"r\"}",
			     &edited);
	AUTO(manifest_free) struct manifest *after = NULL;
	int r = manifest_parse(edited.data, edited.length, &after, &err);
	assert(r == 0 && after->allow.count == manifest->allow.count + 1);
	assert(after->tool_count == manifest->tool_count);
}

static void fuzz_lock(const char *text, size_t length)
{
	struct error err;
	AUTO(lock_free) struct lock *lock = NULL;
	if (lock_parse(text, length, &lock, &err) < 0)
		return;
	AUTO(free) char *written = lock_to_text(lock);
	AUTO(lock_free) struct lock *again = NULL;
	int r = lock_parse(written, strlen(written), &again, &err);
	assert(r == 0);
	AUTO(policy_free) struct policy policy = {};
	for (size_t i = 0; i < lock->tool_count; i++)
		policy_add(&policy,
			   &(struct policy_input){ lock->abi, .usage = &lock->tools[i].usage });
	free(policy_text(&policy));
	/* Whatever a lock says, it grants nothing guarded. */
	for (size_t row = 0; row < syscall_count; row++)
		assert(!policy.origins[row] || !ability_guarded(syscalls[row].ability));
}

static void fuzz_profile(const char *text, size_t length)
{
	struct error err;
	AUTO(profile_free) struct profile *profile = NULL;
	if (profile_parse(text, length, &ENGINE_MODEL_NATIVE, &profile, &err) < 0)
		return;
	AUTO(free) char *written = profile_to_text(profile);
	AUTO(profile_free) struct profile *again = NULL;
	int r = profile_parse(written, strlen(written), &ENGINE_MODEL_NATIVE, &again, &err);
	assert(r == 0 && again->rule_count == profile->rule_count);
	AUTO(findings_free) struct findings findings = {};
	profile_lint(profile, &ENGINE_MODEL_NATIVE, &findings);
}

static void fuzz_log(const char *text, size_t length)
{
	struct error err;
	AUTO(log_reader_free) struct log_reader *reader = log_reader_new();
	size_t half = length / 2;
	if ((half && log_feed(reader, text, half, &err) < 0) ||
	    log_feed(reader, text + half, length - half, &err) < 0 ||
	    log_feed(reader, "", 0, &err) < 0)
		return;
	assert(log_summary(reader)->group_count <= log_summary(reader)->lines);
}

static void fuzz_command(const char *text, size_t length)
{
	(void)length;
	struct error err;
	AUTO(strv_free) struct strv words = {};
	AUTO(command_free) struct run_command command = {};
	if (words_split(text, &words, &(struct shell_syntax){}, &err) < 0 ||
	    !command_is_engine(&words) || command_parse(&words, &command, &err) < 0)
		return;
	command_drop(&command, command_replaced_options, NULL);
	command_start_needs(&command);
	assert(command.image && !command_option(&command, "entrypoint"));
}

static void fuzz_trace(const char *text, size_t length)
{
	AUTO(buf_free) struct buf channel = {};
	AUTO(trace_free) struct trace trace = {};
	buf_add(&channel, text, length);
	trace_decode(&channel, &trace);
	for (size_t i = 0; i < trace.usage.count; i++)
		json_object_put(sighting_to_json(&trace.usage.items[i]));
}

/* The one tool takes no calls, so nothing is started. */
static void fuzz_mcp(const char *text, size_t length)
{
	static const char manifest[] =
		"{\"image\": \"i\", \"tools\": {\"t\": {\"cases\": [{\"argv\": [\"a\"]}]}}}";
	struct error err;
	AUTO(catalog_close) struct catalog catalog = { { xcalloc(1, sizeof(struct project)) } };
	catalog.box.project->held = -1;
	if (manifest_parse(manifest, strlen(manifest), &catalog.box.project->manifest, &err) < 0)
		abort();
	AUTO(mcp_free) struct mcp mcp = {};
	mcp_open(&catalog, (struct pool_options){ &(struct workdir){} }, &mcp);
	rpc_feed(&mcp.rpc, text, length);
	AUTO(strv_free) struct strv replies = {};
	strv_split(&replies, buf_text(&mcp.rpc.replies), "\n");
	STRV_EACH(reply, &replies) {
		AUTO(json_object_put) struct json_object *message = NULL;
		int r = json_parse(reply, strlen(reply), JSON_STRICT, &message, &err);
		assert(r == 0);
	}
}

/* An answer that is read without a tree means what the parser takes it to mean. */
static void fuzz_answer(const char *text, size_t length)
{
	struct error err;
	AUTO(buf_free) struct buf out = {};
	buf_add(&out, text, length);
	AUTO(tool_result_free)
	struct tool_result answer = tool_result_of(&(struct outcome){ ENDING_EXITED, .out = out });
	AUTO(json_object_put) struct json_object *whole = NULL, *value = NULL;
	bool parses = json_parse(text, length, JSON_STRICT, &whole, &err) == 0;
	assert(parses == (json_check(text, length, &err) == 0) && (parses || answer.failure));
	/* json-c ends a key at a NUL. */
	if (answer.failure || strstr(text, "\\u0000"))
		return;
	const char *said = answer.error ? answer.error : answer.output;
	int r = json_parse(said, strlen(said), JSON_STRICT, &value, &err);
	assert(r == 0 &&
	       json_object_equal(value, json_get(whole, answer.error ? "error" : "output")));

	struct json_progress progress = {};
	size_t end = (size_t)(strrchr(text, '}') - text) + 1;
	for (size_t part = 0; part <= length; part++)
		assert(json_progress_follow(&progress, text, part) == (part >= end));
}

/* The text is a list of a schema and a value. */
static void fuzz_schema(const char *text, size_t length)
{
	struct error err;
	struct json_cursor each = {};
	AUTO(json_object_put) struct json_object *schema = NULL;
	if (json_span_of(text, length, &each.whole, &err) < 0 || !json_span_next(&each) ||
	    json_parse(each.value.start, (size_t)(each.value.end - each.value.start), JSON_STRICT,
		       &schema, &err) < 0 ||
	    schema_check(schema, &err) < 0 || !json_span_next(&each))
		return;
	assert(schema_validate(schema, each.value, &err) <= 0);
}

static void fuzz_text(const char *text, size_t length)
{
	uint64_t number;
	text_to_size(text, &number);
	text_to_u64(text, &number);
	AUTO(free) char *printable = text_printable(text, false);
	assert(!strpbrk(printable, "\033\r\n") && !strstr(printable, "\xc2\x9b"));
	AUTO(buf_free) struct buf markup = {};
	text_add_markup(&markup, text);
	assert(!strpbrk(buf_text(&markup), "<>\"'"));

	struct error err;
	AUTO(json_object_put) struct json_object *value = json_bytes(text, length);
	AUTO(json_object_put) struct json_object *again = NULL;
	const char *written = json_compact(value);
	int r = json_parse(written, strlen(written), JSON_STRICT, &again, &err);
	assert(r == 0 && json_object_equal(value, again));
}

static void fuzz_program(const char *text, size_t length)
{
	AUTO(buf_free) struct buf content = {}, block = {};
	buf_add(&content, text, length);
	outline_make(&content, &block);
	struct outline outline;
	bool whole = outline_open(&block, &outline);
	assert(whole);
	/* A reader that was taken over could answer anything. */
	outline_open(&content, &outline);
}

const struct fuzz_target fuzz_targets[] = {
	{ "manifest", fuzz_manifest },
	{ "lock", fuzz_lock },
	{ "profile", fuzz_profile },
	{ "log", fuzz_log },
	{ "command", fuzz_command },
	{ "trace", fuzz_trace },
	{ "mcp", fuzz_mcp },
	{ "text", fuzz_text },
	{ "answer", fuzz_answer },
	{ "workload", fuzz_workload },
	{ "program", fuzz_program },
	{ "schema", fuzz_schema },
	{},
};
