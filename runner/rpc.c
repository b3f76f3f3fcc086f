#include "runner/rpc.h"

#include "base/alloc.h"
#include "base/text.h"
#include "sandbox/protocol.h"

#define BATCH_LIMIT 256

/* Its replies go out together, once the last has come. */
struct rpc_batch {
	struct json_object *awaited; /* their ids */
	struct buf replies;
	bool reading; /* only the newest, while its requests are being taken */
};

static struct json_object *new_message(void)
{
	struct json_object *message = json_object_new_object();
	json_set_text(message, "jsonrpc", "2.0");
	return message;
}

static struct rpc_batch *batch_being_read(const struct rpc *rpc)
{
	struct rpc_batch *newest = rpc->batch_count ? &rpc->batches[rpc->batch_count - 1] : NULL;
	return newest && newest->reading ? newest : NULL;
}

/* The batch that was waiting for this id, and now is not; or NULL. */
static struct rpc_batch *settle(struct rpc *rpc, struct json_object *id)
{
	for (size_t i = rpc->batch_count; id && i-- > 0;) {
		JSON_EACH(awaited, rpc->batches[i].awaited) {
			if (json_object_equal(awaited, id)) {
				json_object_array_del_idx(rpc->batches[i].awaited, awaited_index,
							  1);
				return &rpc->batches[i];
			}
		}
	}
	return id ? NULL : batch_being_read(rpc);
}

static void send_if_whole(struct rpc *rpc, struct rpc_batch *batch)
{
	if (!batch || batch->reading || json_length(batch->awaited))
		return;
	if (batch->replies.length)
		buf_printf(&rpc->replies, "[%s]\n", batch->replies.data + 1);
	buf_free(&batch->replies);
	json_object_put(batch->awaited);
	memmove(batch, batch + 1,
		(size_t)(&rpc->batches[--rpc->batch_count] - batch) * sizeof(*batch));
}

static void answer(struct rpc *rpc, struct json_object *id, const char *key,
		   struct json_object *body)
{
	AUTO(json_object_put) struct json_object *message = new_message();
	if (id || rpc->null_ids)
		json_set(message, "id", json_object_get(id));
	json_set(message, key, body);
	struct rpc_batch *batch = settle(rpc, id);
	struct buf *out = batch ? &batch->replies : &rpc->replies;
	buf_puts(out, batch ? "," : "");
	buf_puts(out, json_compact(message));
	buf_puts(out, batch ? "" : "\n");
	send_if_whole(rpc, batch);
}

void rpc_reply(struct rpc *rpc, struct json_object *id, struct json_object *result)
{
	answer(rpc, id, "result", result);
}

void rpc_refuse(struct rpc *rpc, struct json_object *id, int code, const char *message,
		struct json_object *data)
{
	struct json_object *error = json_object_new_object();
	json_set_int(error, "code", code);
	json_set_text(error, "message", message);
	if (data)
		json_set(error, "data", data);
	answer(rpc, id, "error", error);
}

void rpc_forget(struct rpc *rpc, struct json_object *id)
{
	send_if_whole(rpc, settle(rpc, id));
}

void rpc_notify(struct rpc *rpc, const char *method)
{
	AUTO(json_object_put) struct json_object *message = new_message();
	json_set_text(message, "method", method);
	buf_printf(&rpc->replies, "%s\n", json_compact(message));
}

/* With a `refusal`, a request gets just that. */
static void take_message(struct rpc *rpc, struct json_span message, const char *refusal)
{
	struct json_span given_id = json_span_get(message, "id");
	AUTO(free) char *method = json_span_text(json_span_get(message, "method"));
	AUTO(json_object_put) struct json_object *id = json_span_scalar(given_id);
	if (!json_as_text(id) && !json_object_is_type(id, json_type_int))
		json_object_put(MOVE(id));
	bool is_reply = !method && (json_span_kind(json_span_get(message, "result")) ||
				    json_span_kind(json_span_get(message, "error")));
	bool is_valid = method && (id || !json_span_kind(given_id));
	if (is_reply || (refusal && is_valid && !id))
		return;
	if (id && batch_being_read(rpc))
		json_push(batch_being_read(rpc)->awaited, json_object_get(id));
	if (is_valid && !refusal)
		rpc->take(rpc->context, id, method, json_span_get(message, "params"));
	else
		rpc_refuse(rpc, id, RPC_INVALID_REQUEST, refusal ? refusal : "Invalid request",
			   NULL);
}

static void take_batch(struct rpc *rpc, struct json_span list, const char *refusal)
{
	struct json_cursor counted = { list };
	while (counted.count <= BATCH_LIMIT && json_span_next(&counted))
		continue;
	if (!rpc->takes_batches || !counted.count || counted.count > BATCH_LIMIT) {
		rpc_refuse(rpc, NULL, RPC_INVALID_REQUEST,
			   rpc->takes_batches ? "a batch holds from 1 to 256 messages"
					      : "this revision of the protocol has no batches",
			   NULL);
		return;
	}
	*APPEND(rpc->batches, rpc->batch_count) =
		(struct rpc_batch){ json_object_new_array(), .reading = true };
	for (struct json_cursor each = { list }; json_span_next(&each);)
		take_message(rpc, each.value, refusal);
	struct rpc_batch *batch = &rpc->batches[rpc->batch_count - 1];
	batch->reading = false;
	send_if_whole(rpc, batch);
}

static void take_line(struct rpc *rpc)
{
	const char *text = buf_text(&rpc->line);
	const char *refusal = rpc->overlong ? "larger than the limit of 32m" : NULL;
	struct error err;
	struct json_span message;
	if (!refusal && strspn(text, " \t\r") == rpc->line.length)
		return;
	if (json_span_of(text, rpc->line.length, &message, &err) < 0)
		rpc_refuse(rpc, NULL, refusal ? RPC_INVALID_REQUEST : RPC_PARSE_ERROR,
			   refusal ? refusal : err.text, NULL);
	else if (json_span_kind(message) == '[')
		take_batch(rpc, message, refusal);
	else
		take_message(rpc, message, refusal);
}

/* Clients put the id last, so that of an oversized request is found only by reading it all. */
static void add_to_line(struct rpc *rpc, const char *data, size_t length)
{
	if (!rpc->overlong && rpc->line.length + length > REQUEST_SIZE_LIMIT) {
		AUTO(buf_free) struct buf start = rpc->line;
		rpc->overlong = true;
		rpc->line = (struct buf){};
		rpc->outline = (struct json_outline){};
		json_outline_add(&rpc->outline, start.data, start.length, &rpc->line);
	}
	if (rpc->overlong)
		json_outline_add(&rpc->outline, data, length, &rpc->line);
	else
		buf_add(&rpc->line, data, length);
}

void rpc_feed(struct rpc *rpc, const char *data, size_t length)
{
	for (const char *end = data + length, *newline; data < end; data = newline + 1) {
		newline = memchr(data, '\n', (size_t)(end - data));
		add_to_line(rpc, data, (size_t)((newline ? newline : end) - data));
		if (!newline)
			break;
		take_line(rpc);
		buf_free(&rpc->line);
		rpc->overlong = false;
	}
}

size_t rpc_memory(const struct rpc *rpc)
{
	size_t bytes = rpc->replies.capacity + rpc->line.capacity;
	for (size_t i = 0; i < rpc->batch_count; i++)
		bytes += rpc->batches[i].replies.capacity;
	return bytes;
}

void rpc_free(struct rpc *rpc)
{
	for (size_t i = 0; i < rpc->batch_count; i++) {
		json_object_put(rpc->batches[i].awaited);
		buf_free(&rpc->batches[i].replies);
	}
	free(rpc->batches);
	buf_free(&rpc->line);
	buf_free(&rpc->replies);
}
