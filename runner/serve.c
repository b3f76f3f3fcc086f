#include "runner/serve.h"

#include "runner/mcp.h"
#include "sandbox/work/workdir.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

/* Past this much in calls or in replies, no more requests are read until some have gone. */
#define MEMORY_LIMIT (256 * MIB)
/* A larger buffer goes back to the system as soon as it is freed. */
#define LARGE_BUFFER (128 * KIB)

/* -EPIPE once the client has closed its end. */
static int send_replies(int fd, struct buf *replies, size_t *sent, struct error *err)
{
	if (!replies->length)
		return 0;
	ssize_t count = write(fd, replies->data + *sent, replies->length - *sent);
	if (count < 0)
		return errno == EAGAIN || errno == EINTR
			       ? 0
			       : error_errno(err, "cannot write the answers");
	*sent += (size_t)count;
	if (*sent == replies->length)
		buf_free(replies);
	else if (*sent > replies->length / 2)
		buf_consume(replies, *sent);
	else
		return 0;
	*sent = 0;
	return 0;
}

/* Returns 0 at the end of the input. */
static int take_requests(int fd, struct mcp *mcp, struct error *err)
{
	static char input[64 * KIB];
	ssize_t count = read(fd, input, sizeof(input));
	if (count < 0)
		return errno == EAGAIN || errno == EINTR
			       ? 1
			       : error_errno(err, "cannot read the requests");
	rpc_feed(&mcp->rpc, count ? input : "\n", count ? (size_t)count : 1);
	return count > 0;
}

/* At the end of the input, the calls that were made still get their answers. */
static int converse(const struct serve_request *request, struct mcp *mcp, struct error *err)
{
	size_t sent = 0;
	for (int open = 1; open || pool_load(mcp->pool) || mcp->rpc.replies.length;) {
		bool room = pool_load(mcp->pool) < MEMORY_LIMIT &&
			    mcp->rpc.replies.length < MEMORY_LIMIT;
		struct pollfd fds[] = { { open && room ? request->in : -1, POLLIN },
					{ request->out, mcp->rpc.replies.length ? POLLOUT : 0 } };
		struct backlog backlog = { mcp->rpc.replies.length - sent, rpc_memory(&mcp->rpc) };
		TRY(pool_step(mcp->pool, backlog, fds, COUNT(fds), err));
		if (fds[0].revents)
			TRY(open = take_requests(request->in, mcp, err));
		TRY(send_replies(request->out, &mcp->rpc.replies, &sent, err));
		if (fds[1].revents & (POLLERR | POLLHUP))
			break;
	}
	return 0;
}

int serve_tools(const struct serve_request *request, struct error *err)
{
	AUTO(workdir_release) struct workdir work = {};
	struct workdir_choice place = request->work;
	place.watch = true;
	TRY(workdir_open(place, &work, err));
	AUTO(catalog_close) struct catalog catalog = {};
	TRY(catalog_open(request->dir, request->engine, &catalog, err));

	AUTO(mcp_free) struct mcp mcp = {};
	mcp_open(&catalog,
		 (struct pool_options){ &work, request->depth, request->adapts, request->jobs },
		 &mcp);
	TRY(pool_fit(mcp.pool, request->engine.feedback, err));
	mallopt(M_MMAP_THRESHOLD, LARGE_BUFFER);

	int flags = fcntl(request->out, F_GETFL);
	fcntl(request->out, F_SETFL, flags | O_NONBLOCK);
	int r = converse(request, &mcp, err);
	fcntl(request->out, F_SETFL, flags);
	return r == -EINTR || r == -EPIPE || r == -ECONNRESET ? 0 : r;
}
