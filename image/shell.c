/* run_shell: one argv, and despite the name never a shell. */
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "image/tools.h"
#include "image/words.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT 30
#define KILL_ROUNDS 100
#define SPACES " \t\n\v\f\r"

static int start(const struct strv *argv, int pipes[2][2], pid_t *pid, struct error *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, pipes[0][1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, pipes[1][1], STDERR_FILENO);

	sigset_t all;
	sigfillset(&all);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

	/* Unlike execvp(), this does not hand a file without #! to the shell. */
	int r = posix_spawnp(pid, argv->items[0], &actions, &attributes, argv->items, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	close(pipes[0][1]);
	close(pipes[1][1]);
	return r ? error_set(err, -r, "%s: %s", argv->items[0], strerror(r)) : 0;
}

static int collect(pid_t pid, struct pollfd fds[2], struct buf *into[2], struct error *err)
{
	double deadline = clock_now() + TIMEOUT;
	/* Its streams close a moment before it can be waited for, or long before if it closes them.
	 */
	for (int pause = 0; clock_now() < deadline;) {
		bool open = fds[0].fd >= 0 || fds[1].fd >= 0;
		if (!open && waitpid(pid, NULL, WNOHANG) != 0)
			return 0;
		poll(fds, 2, open ? clock_poll_timeout(deadline) : pause++ / 16);
		for (int i = 0; i < 2; i++)
			if (fds[i].revents && buf_read(into[i], fds[i].fd) <= 0)
				fds[i].fd = -1;
		if (into[0]->length + into[1]->length > TOOL_OUTPUT_LIMIT)
			return error_set(err, -EFBIG,
					 "the command printed more than the limit of 48m");
	}
	return error_set(err, -ETIMEDOUT, "the command timed out after %d seconds", TIMEOUT);
}

/* As their subreaper we inherit every orphan, so this reaches all that the command started. */
static void kill_descendants(void)
{
	struct error ignored;
	for (int round = 0; round < KILL_ROUNDS && waitpid(-1, NULL, WNOHANG) >= 0; round++) {
		AUTO(buf_free) struct buf children = { 0 };
		if (file_read("/proc/thread-self/children", MIB, &children, &ignored) < 0)
			return;
		AUTO(strv_free) struct strv pids = { 0 };
		strv_split(&pids, buf_text(&children), " \n");
		STRV_EACH(pid, &pids)
			kill((pid_t)strtol(pid, NULL, 10), SIGKILL);
		STRV_EACH(pid, &pids)
			waitpid((pid_t)strtol(pid, NULL, 10), NULL, 0);
	}
}

static void trim(struct buf *text)
{
	while (text->length && text->data[text->length - 1] &&
	       strchr(SPACES, text->data[text->length - 1]))
		text->data[--text->length] = '\0';
	buf_consume(text, strspn(buf_text(text), SPACES));
}

int run_shell(const struct buf *args, struct buf *output, struct error *err)
{
	AUTO(strv_free) struct strv argv = { 0 };
	TRY(words_split(buf_text(&args[0]), &argv, err));
	if (!argv.count)
		return error_set(err, -EINVAL, "command is empty");

	int pipes[2][2];
	pid_t pid;
	if (pipe2(pipes[0], O_CLOEXEC) < 0 || pipe2(pipes[1], O_CLOEXEC) < 0)
		return error_errno(err, "pipe");
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	TRY(start(&argv, pipes, &pid, err));

	AUTO(buf_free) struct buf errors = { 0 };
	struct pollfd fds[] = { { pipes[0][0], POLLIN }, { pipes[1][0], POLLIN } };
	int r = collect(pid, fds, (struct buf *[]){ output, &errors }, err);
	if (r < 0)
		kill(pid, SIGKILL);
	kill_descendants();
	buf_add(output, errors.data, errors.length);
	trim(output);
	return r;
}
