/* JSON-RPC on lines of text: requests in, singly or in batches, and replies out. */
#pragma once

#include "base/json_outline.h"
#include "base/json_span.h"

enum {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
};

struct rpc {
	/* `id` is NULL for a notification. Any other needs one reply or rpc_forget(), now or later.
	 */
	void (*take)(void *context, struct json_object *id, const char *method,
		     struct json_span params);
	void *context;
	bool takes_batches;
	bool null_ids; /* an id that could not be read is given as null, and not left out */
	struct buf replies; /* for the caller to send and consume */

	/* Private. */
	struct buf line; /* past the size limit, only its outline */
	struct json_outline outline;
	bool overlong;
	struct rpc_batch *batches;
	size_t batch_count;
};

/* Takes the client's next bytes, cut anywhere. */
void rpc_feed(struct rpc *rpc, const char *data, size_t length);

/* These take ownership of `result` and `data`. `data` may be NULL. */
void rpc_reply(struct rpc *rpc, struct json_object *id, struct json_object *result);
void rpc_refuse(struct rpc *rpc, struct json_object *id, int code, const char *message,
		struct json_object *data);

/* The request will get no reply. */
void rpc_forget(struct rpc *rpc, struct json_object *id);

void rpc_notify(struct rpc *rpc, const char *method);

/* The bytes that it holds. */
size_t rpc_memory(const struct rpc *rpc);

void rpc_free(struct rpc *rpc);
