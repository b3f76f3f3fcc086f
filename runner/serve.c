#include "runner/serve.h"

#include "runner/mcp.h"
#include "sandbox/work/workdir.h"

#include <fcntl.h>
#include <unistd.h>

/* Past these, no more requests are read until some are done. */
#define LOAD_LIMIT 1024
#define BACKLOG_LIMIT (256 * MIB)

/* False once the client has closed its end. */
static bool send_replies(int fd, struct buf *replies, size_t *sent)
{
	ssize_t count = 0;
	if (*sent < replies->length)
		count = write(fd, replies->data + *sent, replies->length - *sent);
	*sent += count > 0 ? (size_t)count : 0;
	if (*sent > replies->length / 2) {
		buf_consume(replies, *sent);
		*sent = 0;
	}
	return count >= 0 || errno == EAGAIN || errno == EINTR;
}

/* At the end of the input, the calls that were made still get their answers. */
static int converse(const struct serve_request *request, struct mcp *mcp, struct error *err)
{
	static char input[64 * KIB];
	size_t sent = 0;
	for (bool open = true; open || pool_load(mcp->pool) || mcp->replies.length;) {
		bool room =
			pool_load(mcp->pool) < LOAD_LIMIT && mcp->replies.length < BACKLOG_LIMIT;
		struct pollfd fds[] = { { open && room ? request->in : -1, POLLIN },
					{ request->out, mcp->replies.length ? POLLOUT : 0 } };
		TRY(pool_step(mcp->pool, fds, COUNT(fds), err));
		ssize_t count = fds[0].revents ? read(request->in, input, sizeof(input)) : -1;
		if (count > 0) {
			mcp_feed(mcp, input, (size_t)count);
		} else if (fds[0].revents && (count == 0 || (errno != EAGAIN && errno != EINTR))) {
			mcp_feed(mcp, "\n", 1);
			open = false;
		}
		if (!send_replies(request->out, &mcp->replies, &sent) ||
		    (fds[1].revents & (POLLERR | POLLHUP)))
			break;
	}
	return 0;
}

int serve_tools(const struct serve_request *request, struct error *err)
{
	AUTO(workdir_release) struct workdir work = { 0 };
	TRY(workdir_open(request->work, &work, err));
	AUTO(project_sandbox_close) struct project_sandbox box = { 0 };
	TRY(project_sandbox_open(request->dir, NEED_LOCK, request->engine, &box, err));
	TRY(project_sandbox_check_image(&box, err));
	request->engine.feedback.progress(NULL, 0, 0);

	AUTO(mcp_free) struct mcp mcp = { box.project->manifest };
	struct pool_options options = { work.path, request->depth, request->jobs, mcp_deliver,
					&mcp };
	TRY(pool_new(&box, options, &mcp.pool, err));

	int flags = fcntl(request->out, F_GETFL);
	fcntl(request->out, F_SETFL, flags | O_NONBLOCK);
	int r = converse(request, &mcp, err);
	fcntl(request->out, F_SETFL, flags);
	return r == -EINTR ? 0 : r;
}
