/* This runs under profiles that users have stored, so a syscall that is new here breaks them. */
#include "image/command.h"

#include "base/alloc.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "image/tools.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only where no snug keeps the time. */
#define OWN_TIMEOUT 30
/* For the likes of `> >(tee log)`, which end just after the command does. */
#define GRACE 0.1
#define KILL_ROUNDS 100
/* Enough to empty the largest pipe. */
#define LAST_READS 100
#define NAMES_SHOWN 5

enum {
	OUT,
	ERRORS,
	EXITS, /* has a byte for each SIGCHLD */
	PIPES
};

struct command {
	struct answer *answer;
	pid_t pid; /* 0 once it has ended */
	bool has_children;
	bool watched; /* by snug, which ends the container at its limits */
	double deadline; /* 0 for none */
	int readers[PIPES], writers[PIPES];
	bool printed;
	size_t newlines; /* held back, since they may be the last */
	struct buf errors;
};

static volatile sig_atomic_t exits_writer;

static void on_child_exit(int unused)
{
	(void)unused;
	int saved = errno;
	[[maybe_unused]] ssize_t count = write(exits_writer, "", 1);
	errno = saved;
}

static void add_output(struct command *command, const struct buf *data)
{
	size_t length = data->length;
	while (length && data->data[length - 1] == '\n')
		length--;
	for (; length && command->newlines; command->newlines--)
		answer_add(command->answer, "\n", 1);
	answer_add(command->answer, data->data, length);
	command->newlines += data->length - length;
	command->printed |= length > 0;
}

static void take(struct command *command, int which)
{
	static struct buf data;
	data.length = 0;
	if (buf_read(&data, command->readers[which]) <= 0)
		fd_close(&command->readers[which]);
	if (which == EXITS || !data.length)
		return;
	if (which == OUT)
		add_output(command, &data);
	else
		buf_add(&command->errors, data.data, data.length);
	answer_flush(command->answer);
	/* Its turn in the answer comes last, which may be never. */
	if (which == ERRORS && command->watched &&
	    fd_write_all(STDERR_FILENO, data.data, data.length) < 0)
		return;
}

/* Returns whether there was anything to read. */
static bool take_ready(struct command *command, int timeout)
{
	struct pollfd fds[PIPES];
	for (int i = 0; i < PIPES; i++)
		fds[i] = (struct pollfd){ command->readers[i], POLLIN };
	int ready = poll(fds, PIPES, timeout);
	for (int i = 0; ready > 0 && i < PIPES; i++)
		if (fds[i].revents)
			take(command, i);
	return ready != 0;
}

/* Orphans too, since each would hold one of the container's few processes. */
static void reap(struct command *command)
{
	int status;
	pid_t ended;
	while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
		if (ended != command->pid)
			continue;
		command->answer->exit = child_status(status);
		command->pid = 0;
		command->deadline = clock_now() + GRACE;
	}
	command->has_children = ended == 0;
}

static int follow(struct command *command, struct error *err)
{
	do {
		if (command->deadline > 0 && clock_now() > command->deadline)
			return command->pid ? error_set(err, -ETIMEDOUT,
							"the command timed out after %d seconds",
							OWN_TIMEOUT)
					    : 0;
		if (command->errors.length > TOOL_DATA_LIMIT)
			return error_set(
				err, -EFBIG,
				"the command printed more than the limit of 48m to stderr");
		take_ready(command,
			   command->deadline > 0 ? clock_poll_timeout(command->deadline) : -1);
		reap(command);
	} while (command->has_children);
	return 0;
}

/* As their subreaper we inherit every orphan, so this reaches all that the command started. */
static void end_descendants(struct strv *names)
{
	for (int round = 0; round < KILL_ROUNDS && waitpid(-1, NULL, WNOHANG) >= 0; round++) {
		AUTO(buf_free) struct buf children = {};
		AUTO(strv_free) struct strv pids = {};
		if (process_read("thread-self", "children", &children) < 0)
			return;
		strv_split(&pids, buf_text(&children), " \n");
		STRV_EACH(pid, &pids) {
			AUTO(buf_free) struct buf name = {};
			if (names->count < NAMES_SHOWN && process_read(pid, "comm", &name) == 0) {
				AUTO(free) char *shown = text_excerpt(buf_text(&name), 64);
				strv_add_unique(names, shown);
			}
			/* If the profile has no kill, they end with the container. */
			if (kill((pid_t)strtol(pid, NULL, 10), SIGKILL) < 0)
				return;
		}
		STRV_EACH(pid, &pids)
			waitpid((pid_t)strtol(pid, NULL, 10), NULL, 0);
	}
}

static void conclude(struct command *command)
{
	AUTO(strv_free) struct strv names = {};
	if (command->has_children)
		end_descendants(&names);
	AUTO(free) char *list = strv_join(&names, ", ");
	if (command->has_children && !command->pid)
		strv_addf(&command->answer->notes,
			  "background processes were ended, since nothing outlives a call: %s",
			  list);

	for (int i = 0; i < LAST_READS && take_ready(command, 0); i++)
		continue;
	if (command->printed && !command->newlines)
		command->newlines = 1;
	add_output(command, &command->errors);
}

static int start(struct command *command, const struct strv *argv, struct error *err)
{
	/* The command runs as the same user, and could otherwise write our memory through /proc. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return error_errno(err, "cannot keep the command out of the entrypoint: prctl");
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	for (int i = 0; i < PIPES; i++) {
		int ends[2];
		if (pipe2(ends, O_CLOEXEC | (i == EXITS ? O_NONBLOCK : 0)) < 0)
			return error_errno(err, "pipe");
		command->readers[i] = ends[0];
		command->writers[i] = ends[1];
	}
	exits_writer = command->writers[EXITS];
	sigaction(SIGCHLD,
		  &(struct sigaction){ .sa_handler = on_child_exit, .sa_flags = SA_RESTART }, NULL);
	/* The lock shows where the first write was made, and that must not depend on timing. */
	on_child_exit(0);

	int r = child_spawn(argv->items[0], argv,
			    (int[]){ -1, command->writers[OUT], command->writers[ERRORS] },
			    &command->pid);
	fd_close(&command->writers[OUT]);
	fd_close(&command->writers[ERRORS]);
	return r < 0 ? error_set(err, r, "%s: %s", argv->items[0], strerror(-r)) : 0;
}

int command_run(const struct strv *argv, struct answer *answer, struct error *err)
{
	struct command command = { answer, .watched = getenv("SNUG_TIMEOUT") };
	command.deadline = command.watched ? 0 : clock_now() + OWN_TIMEOUT;
	TRY(start(&command, argv, err));
	int r = follow(&command, err);
	conclude(&command);
	buf_free(&command.errors);
	return r;
}
