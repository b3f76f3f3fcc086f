/* What passes between snug and a container that has been started. */
#include "sandbox/container.h"

#include "base/alloc.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "sandbox/engines/driver.h"
#include "sandbox/guest_io.h"
#include "sandbox/keeper.h"
#include "sandbox/launcher_wire.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHANNEL_LIMIT (128 * MIB)
/* Past its time limit by the first, a container is anyone's to end. snug waits the second more. */
#define OVERDUE_SECONDS 1.0
#define TAKEOVER_SECONDS 3.0

static void send_order(struct container *container, struct order order)
{
	send(container->fds[LINE_KEEPER], &order, sizeof(order), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void container_signal(struct container *container, int number)
{
	send_order(container, (struct order){ number });
}

static void stop_for(struct container *container, enum ending cause)
{
	if (container->cause == ENDING_NONE)
		container->cause = cause;
	send_order(container, (struct order){ ORDER_STOP });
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

static bool takes_input(const struct container *container)
{
	return container->has_input && container->stage == STAGE_RUNNING &&
	       container->cause == ENDING_NONE;
}

static void feed_input(struct container *container)
{
	if (container->fds[LINE_IN] < 0 ||
	    !feed(container->fds[LINE_IN], &container->input, &container->input_sent))
		return;
	fd_close(&container->fds[LINE_IN]);
	buf_free(&container->input);
}

static void set_deadline(struct container *container)
{
	if (!container->has_input || !container->created || container->outcome.limits.timeout <= 0)
		return;
	double allowance = container->launched ? 0 : START_ALLOWANCE;
	container->deadline =
		clock_now() + allowance + container->outcome.limits.timeout + OVERDUE_SECONDS;
	lease_set_deadline(&container->lease, container->deadline);
}

/* An entrypoint starts only for its request, unless it is known not to look around before that. */
static void open_gate(struct container *container)
{
	if (container->stage == STAGE_AT_GATE && container->cause == ENDING_NONE &&
	    (container->has_input || container->preload) && container->fds[LINE_GATE] < 0 &&
	    guest_io_open_gate(container->dir, &container->fds[LINE_GATE],
			       &container->outcome.err) < 0)
		stop_for(container, ENDING_ENGINE);
}

void container_send(struct container *container, const void *data, size_t length)
{
	struct order begin = { ORDER_BEGIN };
	if (container->limits_work) {
		AUTO(fd_close)
		int own = container->work ? -1 : open(container->dir, O_PATH | O_CLOEXEC);
		begin.mark = container->work
				     ? disk_mark_take(container->work->fd, container->work->ledger)
				     : disk_mark_take(own, NULL);
	}
	container->has_input = true;
	buf_add(&container->input, data, length);
	set_deadline(container);
	send_order(container, begin);
	open_gate(container);
	if (takes_input(container))
		feed_input(container);
}

static int take_news(struct container *container, struct launcher_news news, struct error *err)
{
	const struct workdir *work = container->work;
	container->outcome.launch_failure = news.cause;
	if (news.step == LAUNCHER_FAILED)
		return error_set(err, -ENOEXEC, "the container could not start: cannot run %s: %s",
				 container->program, strerror(news.cause));
	if (news.step == LAUNCHER_PASSED) {
		TRY(guest_io_seal(container->fds[LINE_GATE], err));
		if (container->input_by_gate)
			container->fds[LINE_IN] =
				fcntl(container->fds[LINE_GATE], F_DUPFD_CLOEXEC, 0);
		fd_close(&container->fds[LINE_GATE]);
		container->stage = STAGE_RUNNING;
		return 0;
	}
	/* An engine mounts by path, and a path can change at any moment. */
	if (work && (news.device != work->identity.device || news.inode != work->identity.inode))
		stop_for(container, ENDING_WORK_MOVED);
	TRY(guest_io_seal(container->fds[LINE_NEWS], err));
	TRY(guest_io_seal(container->fds[LINE_OUT], err));
	container->stage = STAGE_AT_GATE;
	container->launched = true;
	send_order(container, (struct order){ ORDER_LAUNCHED });
	if (container->ends_at_answer && !container->limits_work)
		occupants_meet(&container->occupants, container->engine->driver->cgroups,
			       container->id);
	set_deadline(container);
	open_gate(container);
	return 0;
}

static void read_news(struct container *container)
{
	struct launcher_news news;
	ssize_t count;
	while ((count = read(container->fds[LINE_NEWS], &news, sizeof(news))) == sizeof(news))
		if (take_news(container, news, &container->outcome.err) < 0)
			stop_for(container, ENDING_ENGINE);
	if (count >= 0)
		fd_close(&container->fds[LINE_NEWS]);
}

/* Returns whether there may be more to read at once. */
static bool drain(struct container *container, int line)
{
	struct outcome *outcome = &container->outcome;
	struct buf *into = line == LINE_CHANNEL ? &outcome->channel
			   : line == LINE_OUT	? &outcome->out
						: &outcome->errors;
	int fd = container->fds[line];
	ssize_t count = fd < 0		       ? 0
			: line == LINE_CHANNEL ? guest_io_receive(into, fd, outcome->files)
					       : buf_read(into, fd);
	bool flooded = line == LINE_CHANNEL ? into->length > CHANNEL_LIMIT
					    : outcome->out.length + outcome->errors.length >
						      outcome->limits.output;
	if (flooded)
		stop_for(container, ENDING_TOO_MUCH_OUTPUT);
	if (flooded || (count <= 0 && count != -EAGAIN))
		fd_close(&container->fds[line]);
	return count > 0 && !flooded;
}

/* By now every writer is gone, and its output is in the pipes. */
static void end(struct container *container, const struct keeper_report *report)
{
	struct outcome *outcome = &container->outcome;
	if (container->fds[LINE_NEWS] >= 0)
		read_news(container);
	while (drain(container, LINE_OUT) || drain(container, LINE_ERRORS) ||
	       drain(container, LINE_CHANNEL))
		continue;
	if (container->cause == ENDING_NONE)
		outcome->err = report->err;
	outcome->ending = container->cause != ENDING_NONE ? container->cause : report->ending;
	outcome->status = report->status;
	outcome->out_of_memory = report->out_of_memory;
	container->ended = true;
}

/* A call that could write nothing leaves its keeper nothing to judge, and asking it is slow. */
static bool has_just_ended(struct container *container)
{
	struct occupants *occupants = &container->occupants;
	if (occupants->known && !occupants_leaving(occupants))
		sched_yield();
	return occupants_leaving(occupants) &&
	       cgroup_read(occupants->oom_kills, CGROUP_OOM_KILLS) == 0 &&
	       occupants_end(occupants, 0);
}

static void notice_answer(struct container *container)
{
	const struct buf *out = &container->outcome.out;
	if (!container->ends_at_answer || container->answered || !container->has_input ||
	    !json_progress_follow(&container->answer, buf_text(out), out->length))
		return;
	container->answered = true;
	if (has_just_ended(container))
		end(container, &(struct keeper_report){ .ending = ENDING_ANSWERED });
	else
		send_order(container, (struct order){ ORDER_ANSWERED });
}

/* Does the work of a keeper that has died, or has let the time limit pass. */
static void take_over(struct container *container, enum ending ending)
{
	kill(container->keeper, SIGKILL);
	child_wait(container->keeper);
	container->keeper = 0;
	struct keeper_report report = { .ending = ending,
					.err = { "the container's keeper died" } };
	if (!lease_reclaim(&container->lease))
		report = (struct keeper_report){ .ending = ENDING_ENGINE,
						 .err = { "the container's keeper died, and the "
							  "container could not be removed" } };
	end(container, &report);
}

static void take_report(struct container *container)
{
	struct keeper_report report;
	if (recv(container->fds[LINE_KEEPER], &report, sizeof(report), 0) != sizeof(report)) {
		take_over(container, ENDING_ENGINE);
	} else if (report.ended) {
		end(container, &report);
	} else {
		container->created = true;
		memcpy(container->id, report.id, sizeof(container->id));
		set_deadline(container);
	}
}

/* A container that waits in a pool needs nothing of its keeper. */
static bool needs_keeper(const struct container *container)
{
	return container->has_input || !container->created;
}

static void check_keeper(struct container *container)
{
	double now = clock_now();
	if (!needs_keeper(container) || now < container->next_care)
		return;
	container->next_care = now + KEEPER_CARE_MS / 2e3;
	keeper_wake(container->keeper);
	if (container->deadline > 0 && now > container->deadline + TAKEOVER_SECONDS)
		take_over(container, ENDING_TIMEOUT);
}

/* What to wait for on a line; 0 for nothing. */
static short interest(const struct container *container, int line)
{
	if (!container || container->ended || container->fds[line] < 0 || line == LINE_GATE)
		return 0;
	if (line == LINE_IN)
		return takes_input(container) ? POLLOUT : 0;
	bool greets = line == LINE_CHANNEL && container->greeting_sent < container->greeting.length;
	return (short)(POLLIN | (greets ? POLLOUT : 0));
}

static void pump(struct container *container, const short ready[LINE_COUNT])
{
	if (ready[LINE_NEWS])
		read_news(container);
	if (ready[LINE_IN])
		feed_input(container);
	if (ready[LINE_LISTENER]) {
		/* The guest connects before the workload exists, and no one else is accepted. */
		container->fds[LINE_CHANNEL] = accept4(container->fds[LINE_LISTENER], NULL, NULL,
						       SOCK_CLOEXEC | SOCK_NONBLOCK);
		fd_close(&container->fds[LINE_LISTENER]);
	}
	if (ready[LINE_CHANNEL] & POLLOUT)
		feed(container->fds[LINE_CHANNEL], &container->greeting, &container->greeting_sent);
	static const int outputs[] = { LINE_OUT, LINE_ERRORS, LINE_CHANNEL };
	for (size_t i = 0; i < COUNT(outputs); i++)
		if (ready[outputs[i]])
			drain(container, outputs[i]);
	if (ready[LINE_KEEPER])
		take_report(container);
	if (!container->ended)
		notice_answer(container);
	if (!container->ended && !ready[LINE_KEEPER])
		check_keeper(container);
}

int containers_poll(struct container *const *all, size_t count, struct pollfd *extra,
		    size_t extra_count, int timeout, struct error *err)
{
	/* With no gaps, since poll() takes no more entries than a process may have descriptors. */
	AUTO(free) struct pollfd *fds = xcalloc(count * LINE_COUNT + extra_count, sizeof(*fds));
	size_t used = 0;
	for (; used < extra_count; used++)
		fds[used] = extra[used];
	for (size_t i = 0; i < count; i++) {
		for (int line = 0; line < LINE_COUNT; line++)
			if (interest(all[i], line))
				fds[used++] = (struct pollfd){ all[i]->fds[line],
							       interest(all[i], line) };
		if (all[i] && needs_keeper(all[i]) && (timeout < 0 || timeout > KEEPER_CARE_MS))
			timeout = KEEPER_CARE_MS;
	}
	TRY(interrupt_poll(fds, used, timeout, err));

	for (used = 0; used < extra_count; used++)
		extra[used].revents = fds[used].revents;
	for (size_t i = 0; i < count; i++) {
		short ready[LINE_COUNT] = {};
		for (int line = 0; line < LINE_COUNT; line++)
			if (interest(all[i], line))
				ready[line] = fds[used++].revents;
		if (all[i] && !all[i]->ended)
			pump(all[i], ready);
	}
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
