#include "base/alloc.h"
#include "base/text.h"
#include "cli/common.h"
#include "runner/mcp.h"
#include "sandbox/work/workdir.h"

#include <fcntl.h>
#include <unistd.h>

/* Past these, no more requests are read until some are done. */
#define LOAD_LIMIT 1024
#define BACKLOG_LIMIT (256 * MIB)

static int read_count(const struct invocation *call, const char *flag, size_t least, size_t *out,
		      struct error *err)
{
	const char *text = flag_value(call, flag);
	uint64_t value = *out;
	if (text && (!text_to_u64(text, &value) || value < least || value > 128))
		return error_set(err, -EINVAL, "--%s must be from %zu to 128", flag, least);
	*out = value;
	return 0;
}

/* False once the client has closed its end. */
static bool send_replies(struct buf *replies, size_t *sent)
{
	ssize_t count = 0;
	if (*sent < replies->length)
		count = write(STDOUT_FILENO, replies->data + *sent, replies->length - *sent);
	*sent += count > 0 ? (size_t)count : 0;
	if (*sent > replies->length / 2) {
		buf_consume(replies, *sent);
		*sent = 0;
	}
	return count >= 0 || errno == EAGAIN || errno == EINTR;
}

/* At the end of the input, the calls that were made still get their answers. */
static int converse(struct mcp *mcp, struct error *err)
{
	static char input[64 * KIB];
	size_t sent = 0;
	for (bool open = true; open || pool_load(mcp->pool) || mcp->replies.length;) {
		bool room =
			pool_load(mcp->pool) < LOAD_LIMIT && mcp->replies.length < BACKLOG_LIMIT;
		struct pollfd fds[] = { { open && room ? STDIN_FILENO : -1, POLLIN },
					{ STDOUT_FILENO, mcp->replies.length ? POLLOUT : 0 } };
		TRY(pool_step(mcp->pool, fds, COUNT(fds), err));
		ssize_t count = fds[0].revents ? read(STDIN_FILENO, input, sizeof(input)) : -1;
		if (count > 0) {
			mcp_feed(mcp, input, (size_t)count);
		} else if (fds[0].revents && (count == 0 || (errno != EAGAIN && errno != EINTR))) {
			mcp_feed(mcp, "\n", 1);
			open = false;
		}
		if (!send_replies(&mcp->replies, &sent) || (fds[1].revents & (POLLERR | POLLHUP)))
			break;
	}
	return 0;
}

static int serve(const struct invocation *call, struct pool_options options, struct error *err)
{
	AUTO(project_sandbox_close) struct project_sandbox box = { 0 };
	TRY(project_sandbox_open(call->dir, NEED_LOCK, engine_choice_of(call), &box, err));
	TRY(project_sandbox_check_image(&box, err));
	out_progress_end();
	AUTO(mcp_free) struct mcp mcp = { box.project->manifest };
	options.context = &mcp;
	TRY(pool_new(&box, options, &mcp.pool, err));

	int flags = fcntl(STDOUT_FILENO, F_GETFL);
	fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK);
	int r = converse(&mcp, err);
	fcntl(STDOUT_FILENO, F_SETFL, flags);
	return r == -EINTR ? STATUS_FINE : r;
}

static int run(const struct invocation *call, struct error *err)
{
	struct pool_options options = { .depth = 4, .jobs = 8, .deliver = mcp_deliver };
	TRY(read_count(call, "pool", 0, &options.depth, err));
	TRY(read_count(call, "jobs", 1, &options.jobs, err));

	AUTO(workdir_release) struct workdir work = { 0 };
	TRY(workdir_open(flag_value(call, "work"), &work, err));
	options.work = work.path;
	return serve(call, options, err);
}

VERB(serve) = {
	.name = "serve",
	.order = 60,
	.summary = "offer the tools over MCP on stdio, from a pool of single-use containers",
	.usage = "[--work DIR] [--pool N] [--jobs N]",
	.example = "snug serve --work agent-work",
	.flags =
		(const struct flag[]){
			FLAG_WORK,
			{ "pool", "N", "containers kept waiting for each tool (default: 4)" },
			{ "jobs", "N", "calls that run at once (default: 8)" },
			{ 0 },
		},
	.run = run,
};
