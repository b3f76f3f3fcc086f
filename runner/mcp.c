#include "runner/mcp.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/json_span.h"
#include "base/text.h"
#include "sandbox/protocol.h"

#define META "io.modelcontextprotocol/"

/* The newest first. */
static const char *const versions[] = { "2026-07-28", "2025-11-25", "2025-06-18",
					"2025-03-26", "2024-11-05", NULL };

enum {
	PARSE_ERROR = -32700,
	INVALID_REQUEST = -32600,
	METHOD_NOT_FOUND = -32601,
	INVALID_PARAMS = -32602,
	UNSUPPORTED_VERSION = -32022,
};

/* Takes ownership of `body`. */
static void reply(struct mcp *mcp, struct json_object *id, const char *key,
		  struct json_object *body)
{
	AUTO(json_object_put) struct json_object *message = json_object_new_object();
	json_set_text(message, "jsonrpc", "2.0");
	json_set(message, "id", json_object_get(id));
	json_set(message, key, body);
	buf_puts(&mcp->replies, json_compact(message));
	buf_puts(&mcp->replies, "\n");
}

static struct json_object *fault(int code, const char *message)
{
	struct json_object *error = json_object_new_object();
	json_set_int(error, "code", code);
	json_set_text(error, "message", message);
	return error;
}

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

static void discover(struct mcp *mcp, struct json_object *id)
{
	struct json_object *result = new_result(true, NULL);
	json_set(result, "supportedVersions", json_fixed_texts(versions));
	json_set_object(json_set_object(result, "capabilities"), "tools");
	reply(mcp, id, "result", result);
}

static void initialize(struct mcp *mcp, struct json_object *id, const char *wanted)
{
	/* The newest revision has no handshake. */
	bool known = wanted && texts_contain(versions, wanted) && !text_equal(wanted, versions[0]);
	struct json_object *result = json_object_new_object();
	json_set_text(result, "protocolVersion", known ? wanted : versions[1]);
	json_set_object(json_set_object(result, "capabilities"), "tools");
	json_set(result, "serverInfo", server_info());
	reply(mcp, id, "result", result);
}

int mcp_check_tools(const struct manifest *manifest, struct error *err)
{
	for (size_t i = 0; i < manifest->tool_count; i++) {
		const char *schema = json_compact(manifest->tools[i].parameters);
		if (json_check(schema, strlen(schema), err) < 0)
			return error_set(err, -EINVAL,
					 MANIFEST_NAME ": tools.%s.parameters: holds NaN or "
						       "Infinity, which JSON cannot carry",
					 manifest->tools[i].name);
	}
	return 0;
}

static void list_tools(struct mcp *mcp, struct json_object *id)
{
	struct json_object *result = new_result(true, NULL),
			   *list = json_set_array(result, "tools");
	for (size_t i = 0; i < mcp->manifest->tool_count; i++) {
		const struct tool *tool = &mcp->manifest->tools[i];
		if (!tool_is_callable(tool))
			continue;
		struct json_object *entry = json_push(list, json_object_new_object());
		json_set_text(entry, "name", tool->name);
		if (tool->description)
			json_set_text(entry, "description", tool->description);
		struct json_object *schema = tool->parameters ? json_object_get(tool->parameters)
							      : json_object_new_object();
		json_set_text(json_set(entry, "inputSchema", schema), "type", "object");
	}
	reply(mcp, id, "result", result);
}

static void call_tool(struct mcp *mcp, struct json_object *id, struct json_span params)
{
	AUTO(free) char *name = json_span_text(json_span_get(params, "name"));
	struct json_span args = json_span_get(params, "arguments");
	const struct tool *tool;
	struct error err;
	if (!name || (json_span_kind(args) && json_span_kind(args) != '{'))
		reply(mcp, id, "error",
		      fault(INVALID_PARAMS, "needs a name, and arguments as an object"));
	else if (manifest_callable(mcp->manifest, name, &tool, &err) < 0)
		reply(mcp, id, "error", fault(INVALID_PARAMS, err.text));
	else
		pool_submit(mcp->pool, tool,
			    json_span_kind(args) ? json_span_compact(args) : xstrdup("{}"), id);
}

/* Many clients drop a whole message over half a surrogate pair, so that becomes U+FFFD. */
static struct json_object *result_text(const struct tool_result *result)
{
	char *value = result->value;
	if (!result->is_error && *value == '"' && !strstr(value, "\\ud") && !strstr(value, "\\uD"))
		return json_verbatim(value);
	if (!result->is_error && *value == '"')
		return json_span_scalar((struct json_span){ value, strchr(value, '\0') });
	const char *prefix = result->failure	? "sandbox error: "
			     : result->is_error ? "tool error: "
						: "";
	AUTO(free) char *said = tool_result_text(result), *text = xasprintf("%s%s", prefix, said);
	return json_text(text);
}

void mcp_deliver(void *context, struct json_object *id, const struct tool_result *result)
{
	struct json_object *body = new_result(false, result->failure);
	struct json_object *content =
		json_push(json_set_array(body, "content"), json_object_new_object());
	json_set_text(content, "type", "text");
	json_set(content, "text", result_text(result));
	json_set_bool(body, "isError", result->is_error);
	reply(context, id, "result", body);
}

static void take_request(struct mcp *mcp, struct json_object *id, const char *method,
			 struct json_span params)
{
	AUTO(free)
	char *version = json_span_text(
		json_span_get(json_span_get(params, "_meta"), META "protocolVersion"));
	if (version && !texts_contain(versions, version)) {
		struct json_object *error =
			fault(UNSUPPORTED_VERSION, "Unsupported protocol version");
		struct json_object *data = json_set_object(error, "data");
		json_set(data, "supported", json_fixed_texts(versions));
		json_set_text(data, "requested", version);
		reply(mcp, id, "error", error);
	} else if (text_equal(method, "tools/call")) {
		call_tool(mcp, id, params);
	} else if (text_equal(method, "tools/list")) {
		list_tools(mcp, id);
	} else if (text_equal(method, "server/discover")) {
		discover(mcp, id);
	} else if (text_equal(method, "initialize")) {
		AUTO(free) char *wanted = json_span_text(json_span_get(params, "protocolVersion"));
		initialize(mcp, id, wanted);
	} else if (text_equal(method, "ping")) {
		reply(mcp, id, "result", json_object_new_object());
	} else {
		reply(mcp, id, "error", fault(METHOD_NOT_FOUND, "Method not found"));
	}
}

static void take_message(struct mcp *mcp, struct json_span message)
{
	struct json_span given_id = json_span_get(message, "id"),
			 params = json_span_get(message, "params");
	AUTO(free) char *method = json_span_text(json_span_get(message, "method"));
	AUTO(json_object_put) struct json_object *id = json_span_scalar(given_id);
	bool usable = json_as_text(id) || json_object_is_type(id, json_type_int),
	     has_id = json_span_kind(given_id);
	if (method && usable) {
		take_request(mcp, id, method, params);
	} else if (!has_id && text_equal(method, "notifications/cancelled")) {
		AUTO(json_object_put)
		struct json_object *ticket = json_span_scalar(json_span_get(params, "requestId"));
		pool_cancel(mcp->pool, ticket);
	} else if ((!method || has_id) && !json_span_kind(json_span_get(message, "result")) &&
		   !json_span_kind(json_span_get(message, "error"))) {
		reply(mcp, usable ? id : NULL, "error", fault(INVALID_REQUEST, "Invalid request"));
	}
}

static void take_line(struct mcp *mcp)
{
	const char *text = buf_text(&mcp->lines.line);
	struct error err;
	struct json_span message;
	if (mcp->lines.overlong) {
		reply(mcp, NULL, "error", fault(INVALID_REQUEST, "larger than the limit of 32m"));
		return;
	}
	if (strspn(text, " \t\r") == mcp->lines.line.length)
		return;
	if (json_span_of(text, mcp->lines.line.length, &message, &err) < 0) {
		reply(mcp, NULL, "error", fault(PARSE_ERROR, err.text));
		return;
	}

	take_message(mcp, message);
}

void mcp_feed(struct mcp *mcp, const char *data, size_t length)
{
	while (lines_take(&mcp->lines, &data, &length, REQUEST_SIZE_LIMIT)) {
		take_line(mcp);
		buf_free(&mcp->lines.line);
	}
}

void mcp_free(struct mcp *mcp)
{
	pool_free(MOVE(mcp->pool));
	buf_free(&mcp->lines.line);
	buf_free(&mcp->replies);
}
