#include "base/child.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_LIMIT (64 * MIB)

char *child_find(const char *name)
{
	if (strchr(name, '/'))
		return access(name, X_OK) == 0 ? xstrdup(name) : NULL;

	AUTO(strv_free) struct strv dirs = {};
	const char *search = getenv("PATH");
	strv_split(&dirs, search ? search : "/usr/local/bin:/usr/bin:/bin", ":");
	/* Debian keeps runc in sbin, which an ordinary user's PATH lacks. */
	if (!search || strv_contains(&dirs, "/usr/bin"))
		strv_add(&dirs, "/usr/local/sbin", "/usr/sbin");
	STRV_EACH(dir, &dirs) {
		AUTO(free) char *path = xasprintf("%s/%s", dir, name);
		if (access(path, X_OK) == 0)
			return MOVE(path);
	}
	return NULL;
}

static int find_program(const struct strv *argv, char **out, struct error *err)
{
	*out = child_find(argv->items[0]);
	return *out ? 0
		    : error_set(err, -ENOENT, "%s is not installed, or not on PATH",
				argv->items[0]);
}

int child_spawn(const char *program, const struct strv *argv, const int stdio[3], pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd < 3; fd++) {
		if (stdio[fd] < 0)
			posix_spawn_file_actions_addopen(&actions, fd, "/dev/null",
							 fd == STDIN_FILENO ? O_RDONLY : O_WRONLY,
							 0);
		else
			posix_spawn_file_actions_adddup2(&actions, stdio[fd], fd);
	}

	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

	/* Unlike execvp(), this does not hand a file without #! to the shell. */
	int r = posix_spawnp(pid, program, &actions, &attributes, argv->items, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return -r;
}

int child_start(const struct strv *argv, const int stdio[3], pid_t *pid, struct error *err)
{
	AUTO(free) char *program = NULL;
	TRY(find_program(argv, &program, err));
	int r = child_spawn(program, argv, stdio, pid);
	return r < 0 ? error_set(err, r, "cannot run %s: %s", program, strerror(-r)) : 0;
}

int child_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int child_wait(pid_t pid)
{
	int status;
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return -errno;
	return child_status(status);
}

static int collect(pid_t pid, struct pollfd fds[2], struct capture *job, struct error *err)
{
	double deadline = clock_now() + job->timeout;
	struct buf *into[] = { job->out, job->errors };
	/* Its streams close a moment before it ends, or long before if it closes them. */
	for (int pause = 0; clock_now() < deadline;) {
		bool open = fds[0].fd >= 0 || fds[1].fd >= 0;
		int status;
		pid_t ended = open ? 0 : waitpid(pid, &status, WNOHANG);
		if (ended) {
			job->status = ended < 0 ? -errno : child_status(status);
			return 0;
		}
		int timeout = open ? clock_poll_timeout(deadline) : pause++ / 16;
		if (interrupt_poll(fds, 2, timeout, err) == -EINTR)
			return -EINTR;
		for (int i = 0; i < 2; i++)
			if (fds[i].revents && buf_read(into[i], fds[i].fd) <= 0)
				fds[i].fd = -1;
		if (into[0]->length + into[1]->length > job->output_limit)
			return error_set(err, -EFBIG, "printed too much");
	}
	return error_set(err, -ETIMEDOUT, "no answer after %g s", job->timeout);
}

static int open_pipe(int *reader, int *writer)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	*reader = ends[0];
	*writer = ends[1];
	return 0;
}

int child_capture(const char *program, const struct strv *argv, struct capture *job,
		  struct error *err)
{
	AUTO(fd_close) int out_reader = -1, out_writer = -1, error_reader = -1, error_writer = -1;
	if (open_pipe(&out_reader, &out_writer) < 0 || open_pipe(&error_reader, &error_writer) < 0)
		return error_errno(err, "pipe");
	pid_t pid;
	int r = child_spawn(program, argv, (int[]){ -1, out_writer, error_writer }, &pid);
	if (r < 0)
		return error_set(err, r, "%s", strerror(-r));
	fd_close(&out_writer);
	fd_close(&error_writer);

	r = collect(pid, (struct pollfd[]){ { out_reader, POLLIN }, { error_reader, POLLIN } }, job,
		    err);
	if (r < 0 && kill(pid, SIGKILL) == 0)
		child_wait(pid);
	return r;
}

int child_run(const struct strv *argv, double timeout, struct buf *out, struct buf *errors,
	      struct error *err)
{
	AUTO(free) char *program = NULL;
	TRY(find_program(argv, &program, err));
	AUTO(buf_free) struct buf own_out = {}, own_errors = {};
	struct capture job = { timeout, OUTPUT_LIMIT, out ? out : &own_out,
			       errors ? errors : &own_errors };
	int r = child_capture(program, argv, &job, err);

	const char *name = path_base(argv->items[0]);
	if (r < 0)
		return error_wrap(err, r, "%s", name);
	if (job.status == 0)
		return 0;
	AUTO(free) char *complaint = text_excerpt(buf_text(job.errors), 600);
	if (!*complaint)
		return error_set(err, -ECHILD, "%s: exit status %d", name, job.status);
	return error_set(err, -ECHILD, "%s: %s", name, complaint);
}
