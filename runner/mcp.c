#include "runner/mcp.h"

#include "base/alloc.h"
#include "base/text.h"
#include "runner/briefing.h"

#define META "io.modelcontextprotocol/"

/* The newest first. */
static const char *const versions[] = { "2026-07-28", "2025-11-25", "2025-06-18",
					"2025-03-26", "2024-11-05", NULL };

#define UNSUPPORTED_VERSION (-32022)

static struct json_object *server_info(void)
{
	struct json_object *info = json_object_new_object();
	json_set_text(info, "name", "snug");
	json_set_text(info, "version", SNUG_VERSION);
	return info;
}

/* Clients of the earlier revisions ignore the fields that are new. */
static struct json_object *new_result(bool cacheable, const char *failure)
{
	struct json_object *result = json_object_new_object();
	json_set_text(result, "resultType", "complete");
	struct json_object *meta = json_set_object(result, "_meta");
	json_set(meta, META "serverInfo", server_info());
	if (failure)
		json_set_text(meta, "snug/kind", failure);
	if (cacheable) {
		json_set_int(result, "ttlMs", 0);
		json_set_text(result, "cacheScope", "private");
	}
	return result;
}

static bool is_before(const struct mcp *mcp, const char *revision)
{
	return mcp->revision && strcmp(mcp->revision, revision) < 0;
}

static void introduce(struct mcp *mcp, struct json_object *id, struct json_object *result)
{
	struct json_object *tools =
		json_set_object(json_set_object(result, "capabilities"), "tools");
	if (mcp->revision)
		json_set_bool(tools, "listChanged", true);
	AUTO(free) char *instructions = briefing_instructions(mcp->catalog->box.project);
	json_set_text(result, "instructions", instructions);
	rpc_reply(&mcp->rpc, id, result);
}

static void discover(struct mcp *mcp, struct json_object *id)
{
	struct json_object *result = new_result(true, NULL);
	json_set(result, "supportedVersions", json_fixed_texts(versions));
	introduce(mcp, id, result);
}

static void initialize(struct mcp *mcp, struct json_object *id, struct json_span wanted)
{
	/* The newest revision has no handshake. */
	mcp->revision = versions[1];
	TEXTS_EACH(version, versions + 1)
		if (json_span_is(wanted, version))
			mcp->revision = version;
	mcp->rpc.takes_batches = is_before(mcp, "2025-06-18");
	mcp->rpc.null_ids = is_before(mcp, "2025-11-25");
	struct json_object *result = json_object_new_object();
	json_set_text(result, "protocolVersion", mcp->revision);
	json_set(result, "serverInfo", server_info());
	introduce(mcp, id, result);
}

/* Notes them as what the client has. */
static struct json_object *tool_list(struct mcp *mcp)
{
	const struct project *project = mcp->catalog->box.project;
	struct json_object *list = json_object_new_array();
	for (size_t i = 0; i < project->manifest->tool_count; i++) {
		const struct tool *tool = &project->manifest->tools[i];
		struct error ignored;
		if (!tool_is_callable(tool) || tool_check_parameters(tool, &ignored) < 0)
			continue;
		struct json_object *entry = json_push(list, json_object_new_object());
		AUTO(free) char *description = briefing_description(project, tool);
		json_set_text(entry, "name", tool->name);
		json_set_text(entry, "description", description);
		struct json_object *schema = json_set_object(entry, "inputSchema");
		JSON_MEMBERS(tool->parameters, keyword, value)
			json_set(schema, keyword, json_object_get(value));
		json_set_text(schema, "type", "object");
	}
	free(mcp->listed);
	mcp->listed = xstrdup(json_compact(list));
	mcp->listed_edition = mcp->catalog->edition;
	return list;
}

static void list_tools(struct mcp *mcp, struct json_object *id)
{
	/* If the project is broken just now, the next call says how. */
	const char *kind;
	struct error ignored;
	[[maybe_unused]] int r = catalog_refresh(mcp->catalog, &kind, &ignored);
	struct json_object *result = new_result(true, NULL);
	json_set(result, "tools", tool_list(mcp));
	rpc_reply(&mcp->rpc, id, result);
}

/* A client without the handshake has been told not to keep the list. */
static void announce_changes(struct mcp *mcp)
{
	if (!mcp->revision || !mcp->listed || mcp->listed_edition == mcp->catalog->edition)
		return;
	AUTO(free) char *before = MOVE(mcp->listed);
	json_object_put(tool_list(mcp));
	if (!text_equal(before, mcp->listed))
		rpc_notify(&mcp->rpc, "notifications/tools/list_changed");
}

/* Whether the output is a string, and all that there is to tell. */
static bool is_plain(const struct tool_result *result)
{
	return !tool_result_failed(result) && *result->output == '"' && !result->notes.count;
}

static struct json_object *result_text(const struct tool_result *result)
{
	/* Many clients drop a whole message over half a surrogate pair, so that becomes U+FFFD. */
	if (is_plain(result) && !strstr(result->output, "\\ud") && !strstr(result->output, "\\uD"))
		return json_verbatim(result->output);
	AUTO(buf_free) struct buf text = {};
	tool_result_tell(result, &text);
	return json_bytes(buf_text(&text), text.length);
}

static void deliver(void *context, struct ticket ticket, const struct tool_result *result)
{
	struct mcp *mcp = context;
	struct json_object *body = new_result(false, result->failure);
	struct json_object *content = json_set_array(body, "content");
	struct json_object *text = json_push(content, json_object_new_object());
	json_set_text(text, "type", "text");
	json_set(text, "text", result_text(result));
	for (size_t i = 0; i < result->images.count; i++) {
		struct json_object *image = json_push(content, json_object_new_object());
		json_set_text(image, "type", "image");
		json_set_text(image, "mimeType", result->image_types.items[i]);
		json_set_text(image, "data", result->images.items[i]);
	}
	json_set_bool(body, "isError", tool_result_failed(result));
	if (ticket.structured && (!is_plain(result) || result->truncated)) {
		struct tool_result bare = *result;
		bare.images = (struct strv){};
		json_set(json_get(body, "_meta"), "snug/result", tool_result_to_json(&bare));
	}
	rpc_reply(&mcp->rpc, ticket.id, body);
}

static void fail_call(struct mcp *mcp, struct ticket ticket, const char *kind, const char *message)
{
	AUTO(tool_result_free) struct tool_result result = tool_result_failure(kind, message);
	deliver(mcp, ticket, &result);
}

static void submit(struct mcp *mcp, const struct tool *tool, struct json_span args,
		   struct ticket ticket)
{
	struct error err;
	if (tool_check_arguments(tool, args, &err) == 0)
		pool_submit(mcp->pool, tool->name, json_span_compact(args), ticket);
	/* Later revisions want the model to see this, so that it can try again. */
	else if (is_before(mcp, "2025-11-25"))
		rpc_refuse(&mcp->rpc, ticket.id, RPC_INVALID_PARAMS, err.text, NULL);
	else
		fail_call(mcp, ticket, "request", err.text);
}

static void call_tool(struct mcp *mcp, struct json_object *id, struct json_span params,
		      struct json_span meta)
{
	static const char none[] = "{}";
	struct ticket ticket = { id, json_span_kind(json_span_get(meta, "snug/result")) == 't' };
	AUTO(free) char *name = json_span_text(json_span_get(params, "name"));
	struct json_span args = json_span_get(params, "arguments");
	args = json_span_kind(args) ? args : (struct json_span){ none, strchr(none, '\0') };
	const struct tool *tool;
	const char *kind;
	struct error err;
	if (!name || json_span_kind(args) != '{')
		rpc_refuse(&mcp->rpc, id, RPC_INVALID_PARAMS,
			   "needs a name, and arguments as an object", NULL);
	else if (catalog_refresh(mcp->catalog, &kind, &err) < 0)
		fail_call(mcp, ticket, kind, err.text);
	else if (manifest_callable(mcp->catalog->box.project->manifest, name, &tool, &err) < 0)
		rpc_refuse(&mcp->rpc, id, RPC_INVALID_PARAMS, err.text, NULL);
	else if (catalog_find(mcp->catalog, name, &err) < 0)
		fail_call(mcp, ticket, "profile", err.text);
	else
		submit(mcp, tool, args, ticket);
	announce_changes(mcp);
}

static void take_request(struct mcp *mcp, struct json_object *id, const char *method,
			 struct json_span params)
{
	struct json_span meta = json_span_get(params, "_meta");
	AUTO(free) char *version = json_span_text(json_span_get(meta, META "protocolVersion"));
	if (version && !texts_contain(versions, version)) {
		struct json_object *data = json_object_new_object();
		json_set(data, "supported", json_fixed_texts(versions));
		json_set_text(data, "requested", version);
		rpc_refuse(&mcp->rpc, id, UNSUPPORTED_VERSION, "Unsupported protocol version",
			   data);
	} else if (text_equal(method, "tools/call")) {
		call_tool(mcp, id, params, meta);
	} else if (text_equal(method, "tools/list")) {
		list_tools(mcp, id);
	} else if (text_equal(method, "server/discover")) {
		discover(mcp, id);
	} else if (text_equal(method, "initialize")) {
		initialize(mcp, id, json_span_get(params, "protocolVersion"));
	} else if (text_equal(method, "ping")) {
		rpc_reply(&mcp->rpc, id, json_object_new_object());
	} else if (text_equal(method, "snug/session")) {
		struct json_object *result = new_result(false, NULL);
		json_set_text(result, "work", mcp->work);
		rpc_reply(&mcp->rpc, id, result);
	} else {
		rpc_refuse(&mcp->rpc, id, RPC_METHOD_NOT_FOUND, "Method not found", NULL);
	}
}

static void take(void *context, struct json_object *id, const char *method, struct json_span params)
{
	struct mcp *mcp = context;
	if (id) {
		take_request(mcp, id, method, params);
	} else if (text_equal(method, "notifications/cancelled")) {
		AUTO(json_object_put)
		struct json_object *call = json_span_scalar(json_span_get(params, "requestId"));
		for (size_t count = pool_cancel(mcp->pool, call); count; count--)
			rpc_forget(&mcp->rpc, call);
	}
}

void mcp_open(struct catalog *catalog, struct pool_options options, struct mcp *out)
{
	options.deliver = deliver;
	options.context = out;
	*out = (struct mcp){
		{ take, out }, catalog, pool_new(catalog, options), options.work->path
	};
}

void mcp_free(struct mcp *mcp)
{
	pool_free(MOVE(mcp->pool));
	rpc_free(&mcp->rpc);
	free(mcp->listed);
}
