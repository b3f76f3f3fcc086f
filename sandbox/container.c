#include "sandbox/container.h"

#include "base/alloc.h"
#include "base/child.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/tree.h"
#include "sandbox/cgroup.h"
#include "sandbox/engines/driver.h"
#include "sandbox/guest_io.h"
#include "sandbox/keeper.h"
#include "sandbox/work/fixture.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHANNEL_LIMIT (64 * MIB)
/* More keepers than this still cleaning up, and a release waits for the oldest. */
#define KEEPER_BACKLOG 16

static void send_order(struct container *container, int order)
{
	send(container->fds[LINE_KEEPER], &order, sizeof(order), MSG_NOSIGNAL);
}

static int open_pipes(struct container *container, int theirs[3])
{
	for (int i = container->awaits_launcher ? STDERR_FILENO : 0; i < 3; i++) {
		int ends[2];
		if (pipe2(ends, O_CLOEXEC) < 0)
			return -errno;
		theirs[i] = ends[i != STDIN_FILENO];
		container->fds[LINE_IN + i] = ends[i == STDIN_FILENO];
		fcntl(container->fds[LINE_IN + i], F_SETFL, O_NONBLOCK);
	}
	return 0;
}

static int fork_keeper(struct container *container, const struct sandbox *sandbox,
		       struct error *err)
{
	int line[2] = { -1, -1 }, theirs[3] = { -1, -1, -1 };
	bool ready = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, line) == 0 &&
		     (sandbox->stdio || open_pipes(container, theirs) == 0);
	container->keeper = ready ? fork() : -1;
	if (container->keeper == 0)
		keeper_run(sandbox, container->dir, sandbox->stdio ? sandbox->stdio : theirs,
			   line[1]);
	int r = container->keeper < 0 ? error_errno(err, "cannot start a container") : 0;
	container->fds[LINE_KEEPER] = line[0];
	fd_close(&line[1]);
	for (int i = 0; i < 3; i++)
		fd_close(&theirs[i]);
	return r;
}

static int prepare(struct container *container, const struct sandbox *sandbox, struct error *err)
{
	if (sandbox->seccomp && sandbox->engine->driver->reads_profile_file) {
		AUTO(free) char *path = path_join(container->dir, "seccomp.json");
		TRY(file_create(path, sandbox->seccomp, strlen(sandbox->seccomp), 0600, err));
	}
	if (!sandbox->work && !sandbox->command) {
		AUTO(free) char *work = path_join(container->dir, "work");
		TRY(fixture_create(work, sandbox->fixture_of, sandbox->project_dir, err));
	}
	if (sandbox->fifos)
		return guest_io_fifos(container->dir, &container->fds[LINE_IN],
				      &container->fds[LINE_OUT], err);
	if (!sandbox->channel)
		return 0;
	buf_add(&container->greeting, sandbox->channel->data, sandbox->channel->length);
	return guest_io_listen(container->dir, &container->fds[LINE_LISTENER], err);
}

int container_start(const struct sandbox *sandbox, struct container **out, struct error *err)
{
	AUTO(container_release) struct container *container = xcalloc(1, sizeof(*container));
	container->engine = sandbox->engine;
	container->outcome.limits = sandbox->limits;
	container->awaits_launcher = sandbox->fifos;
	for (int i = 0; i < LINE_COUNT; i++)
		container->fds[i] = -1;

	TRY(scratch_name(&container->dir, err));
	TRY(fork_keeper(container, sandbox, err));
	/* Only now that there is a keeper to remove it. */
	if (mkdir(container->dir, 0700) < 0)
		return error_errno(err, "cannot create %s", container->dir);
	TRY(prepare(container, sandbox, err));
	send_order(container, ORDER_CREATE);
	*out = MOVE(container);
	return 0;
}

/* Writes what fits; true once all is written or the reader has gone. */
static bool feed(int fd, const struct buf *data, size_t *sent)
{
	ssize_t count = write(fd, buf_text(data) + *sent, data->length - *sent);
	if (count < 0 && errno != EAGAIN && errno != EINTR)
		*sent = data->length;
	*sent += count > 0 ? (size_t)count : 0;
	return *sent == data->length;
}

static void feed_input(struct container *container)
{
	if (container->fds[LINE_IN] >= 0 && !container->awaits_launcher &&
	    feed(container->fds[LINE_IN], &container->input, &container->input_sent))
		fd_close(&container->fds[LINE_IN]);
}

void container_send(struct container *container, const void *data, size_t length)
{
	container->has_input = true;
	buf_add(&container->input, data, length);
	send_order(container, ORDER_BEGIN);
	feed_input(container);
}

void container_signal(struct container *container, int number)
{
	send_order(container, number);
}

static bool is_flooded(const struct outcome *outcome)
{
	return outcome->out.length + outcome->errors.length > outcome->limits.output ||
	       outcome->channel.length > CHANNEL_LIMIT;
}

static void take_report(struct container *container)
{
	struct outcome *outcome = &container->outcome;
	struct keeper_report report;
	if (recv(container->fds[LINE_KEEPER], &report, sizeof(report), 0) != sizeof(report))
		report = (struct keeper_report){ true, ENDING_ENGINE,
						 .err = { "the container's keeper died" } };
	if (!report.ended) {
		container->created = true;
		memcpy(container->id, report.id, sizeof(container->id));
		return;
	}
	outcome->ending = is_flooded(outcome) ? ENDING_TOO_MUCH_OUTPUT : report.ending;
	outcome->status = report.status;
	outcome->out_of_memory |= report.out_of_memory;
	outcome->err = report.err;
}

/* Returns whether there may be more to read at once. */
static bool drain(struct container *container, int line)
{
	struct outcome *outcome = &container->outcome;
	struct buf *into = line == LINE_CHANNEL ? &outcome->channel
			   : line == LINE_OUT	? &outcome->out
						: &outcome->errors;
	ssize_t count = container->fds[line] < 0 ? 0 : buf_read(into, container->fds[line]);
	if (count > 0 && line == LINE_OUT && container->awaits_launcher) {
		container->awaits_launcher = false;
		buf_consume(into, 1);
	}
	bool flooded = is_flooded(outcome);
	if (flooded && outcome->ending == ENDING_NONE)
		send_order(container, ORDER_STOP);
	else if (flooded)
		outcome->ending = ENDING_TOO_MUCH_OUTPUT;
	if (flooded || (count <= 0 && count != -EAGAIN))
		fd_close(&container->fds[line]);
	return count > 0 && !flooded;
}

static void watch(const struct container *container, struct pollfd fds[LINE_COUNT])
{
	for (int i = 0; i < LINE_COUNT; i++)
		fds[i] = (struct pollfd){ container && !container->ended ? container->fds[i] : -1,
					  POLLIN };
	fds[LINE_IN].events = POLLOUT;
	if (container && (!container->has_input || container->awaits_launcher))
		fds[LINE_IN].fd = -1;
	if (container && container->greeting_sent < container->greeting.length)
		fds[LINE_CHANNEL].events |= POLLOUT;
}

static void pump(struct container *container, const struct pollfd fds[LINE_COUNT])
{
	static const int outputs[] = { LINE_OUT, LINE_ERRORS, LINE_CHANNEL };
	if (fds[LINE_IN].revents)
		feed_input(container);
	if (fds[LINE_LISTENER].revents) {
		/* The guest connects before the workload exists, and no one else is ever accepted.
		 */
		container->fds[LINE_CHANNEL] = accept4(container->fds[LINE_LISTENER], NULL, NULL,
						       SOCK_CLOEXEC | SOCK_NONBLOCK);
		fd_close(&container->fds[LINE_LISTENER]);
	}
	if (fds[LINE_CHANNEL].revents & POLLOUT)
		feed(container->fds[LINE_CHANNEL], &container->greeting, &container->greeting_sent);
	for (size_t i = 0; i < COUNT(outputs); i++)
		if (fds[outputs[i]].revents)
			drain(container, outputs[i]);
	if (fds[LINE_KEEPER].revents)
		take_report(container);

	/* By the time of the last report every writer is gone, and its output is in the pipes. */
	container->ended = container->outcome.ending != ENDING_NONE;
	for (size_t i = 0; container->ended && i < COUNT(outputs); i++)
		while (drain(container, outputs[i]))
			continue;
}

int containers_poll(struct container *const *all, size_t count, struct pollfd *extra,
		    size_t extra_count, int timeout, struct error *err)
{
	size_t own = count * LINE_COUNT;
	AUTO(free) struct pollfd *fds = xcalloc(own + extra_count, sizeof(*fds));
	for (size_t i = 0; i < count; i++)
		watch(all[i], &fds[i * LINE_COUNT]);
	for (size_t i = 0; i < extra_count; i++)
		fds[own + i] = extra[i];
	TRY(interrupt_poll(fds, own + extra_count, timeout, err));
	for (size_t i = 0; i < extra_count; i++)
		extra[i].revents = fds[own + i].revents;
	for (size_t i = 0; i < count; i++)
		if (all[i] && !all[i]->ended)
			pump(all[i], &fds[i * LINE_COUNT]);
	return 0;
}

int container_wait(struct container *container, struct error *err)
{
	while (!container->ended)
		TRY(containers_poll(&container, 1, NULL, 0, -1, err));
	return 0;
}

int container_await_creation(struct container *container, struct error *err)
{
	while (!container->created && !container->ended)
		TRY(containers_poll(&container, 1, NULL, 0, -1, err));
	return 0;
}

int container_inspect(const struct sandbox *sandbox, struct inspection *out, struct error *err)
{
	struct sandbox idle = *sandbox;
	idle.create_only = true;
	AUTO(container_release) struct container *container = NULL;
	TRY(container_start(&idle, &container, err));
	TRY(container_await_creation(container, err));
	if (container->ended)
		return error_set(err, -ECHILD, "%s", container->outcome.err.text);
	const struct engine *engine = container->engine;
	return engine->driver->inspect(engine, container->dir, container->id, out, err);
}

bool container_memory_held(struct container *container)
{
	int kills = container->ended
			    ? 0
			    : cgroup_oom_kills(container->engine->driver->cgroups, container->id);
	container->outcome.out_of_memory |= kills > 0;
	return kills == 0 && !container->outcome.out_of_memory;
}

static void hand_over(struct engine *engine, pid_t keeper)
{
	size_t kept = 0;
	for (size_t i = 0; i < engine->keeper_count; i++) {
		int options = engine->keeper_count - i > KEEPER_BACKLOG ? 0 : WNOHANG;
		if (TEMP_FAILURE_RETRY(waitpid(engine->keepers[i], NULL, options)) == 0)
			engine->keepers[kept++] = engine->keepers[i];
	}
	engine->keeper_count = kept;
	*APPEND(engine->keepers, engine->keeper_count) = keeper;
}

void container_release(struct container *container)
{
	if (!container)
		return;
	/* Unlike a close, this also reaches a keeper whose line a newer keeper has yet to drop. */
	shutdown(container->fds[LINE_KEEPER], SHUT_WR);
	for (int i = 0; i < LINE_COUNT; i++)
		fd_close(&container->fds[i]);
	if (container->keeper > 0)
		hand_over(container->engine, container->keeper);
	buf_free(&container->outcome.out);
	buf_free(&container->outcome.errors);
	buf_free(&container->outcome.channel);
	buf_free(&container->input);
	buf_free(&container->greeting);
	free(container->dir);
	free(container);
}
