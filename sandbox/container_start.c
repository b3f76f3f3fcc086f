/* A container's beginning and end: its folder, its lease, its lines and its keeper. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/scratch.h"
#include "sandbox/engines/driver.h"
#include "sandbox/guest_io.h"
#include "sandbox/guest_paths.h"
#include "sandbox/keeper.h"
#include "sandbox/launcher_wire.h"
#include "sandbox/work/fixture.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* More keepers than this still cleaning up, and a release waits for the oldest. */
#define KEEPER_BACKLOG 16

static int open_pipe(struct container *container, int stream, int theirs[3])
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	theirs[stream] = ends[stream != STDIN_FILENO];
	container->fds[LINE_IN + stream] = ends[stream == STDIN_FILENO];
	return fcntl(container->fds[LINE_IN + stream], F_SETFL, O_NONBLOCK);
}

static int open_pipes(struct container *container, bool is_call, int theirs[3])
{
	TRY(open_pipe(container, STDIN_FILENO, theirs));
	TRY(open_pipe(container, STDERR_FILENO, theirs));
	if (container->input_by_gate)
		fd_close(&container->fds[LINE_IN]);
	/* The launcher replaces it. Not /dev/null, which crun would give to the sandbox's user. */
	if (is_call)
		return theirs[STDOUT_FILENO] = fcntl(theirs[STDERR_FILENO], F_DUPFD_CLOEXEC, 0);
	return open_pipe(container, STDOUT_FILENO, theirs);
}

static int fork_keeper(struct container *container, const struct sandbox *sandbox, const char *dir,
		       struct error *err)
{
	int line[2] = { -1, -1 }, theirs[3] = { -1, -1, -1 };
	bool ready = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, line) == 0 &&
		     (sandbox->stdio || open_pipes(container, sandbox->is_call, theirs) >= 0);
	container->keeper = ready ? fork() : -1;
	if (container->keeper == 0)
		keeper_run((struct keeper_start){ sandbox, dir, &container->lease,
						  sandbox->stdio ? sandbox->stdio : theirs,
						  line[1] });
	int r = container->keeper < 0 ? error_errno(err, "cannot start a container") : 0;
	container->fds[LINE_KEEPER] = line[0];
	fd_close(&line[1]);
	for (int i = 0; i < 3; i++)
		fd_close(&theirs[i]);
	return r;
}

static int prepare(struct container *container, const struct sandbox *sandbox, struct error *err)
{
	if (mkdir(container->dir, 0700) < 0)
		return error_errno(err, "cannot create %s", container->dir);
	if (sandbox->seccomp && sandbox->engine->driver->reads_profile_file) {
		AUTO(free) char *path = path_join(container->dir, "seccomp.json");
		TRY(file_create(path, sandbox->seccomp, strlen(sandbox->seccomp), 0600, err));
	}
	if (!sandbox->work && !sandbox->command) {
		AUTO(free) char *work = path_join(container->dir, "work");
		TRY(fixture_create(work, sandbox->fixture_of, sandbox->project_dir, err));
	}
	if (sandbox->is_call)
		TRY(guest_io_fifos(container->dir, &container->fds[LINE_NEWS],
				   &container->fds[LINE_OUT], err));
	if (sandbox->under_init) {
		AUTO(free) char *path = path_join(container->dir, "io/" LAUNCHER_FILTER);
		TRY(file_create(path, sandbox->under_init->data, sandbox->under_init->length, 0644,
				err));
	}
	if (!sandbox->channel)
		return 0;
	buf_add(&container->greeting, sandbox->channel->data, sandbox->channel->length);
	return guest_io_listen(container->dir, &container->fds[LINE_LISTENER], err);
}

static struct container *container_new(const struct sandbox *sandbox)
{
	struct container *container = xcalloc(1, sizeof(*container));
	*container = (struct container){
		.stage = sandbox->is_call ? STAGE_STARTING : STAGE_RUNNING,
		.outcome = { .files = { -1, -1 },
			     .limits = sandbox->limits,
			     .writable = sandbox->writable },
		.engine = sandbox->engine,
		.work = sandbox->work,
		.program = xstrdup(sandbox->argv->items[0]),
		.preload = sandbox->preload,
		/* That skips a daemon. But opening /dev/stdin would hang on a FIFO, as others may
		   do. */
		.input_by_gate = sandbox->is_call && sandbox->builtin &&
				 !sandbox->engine->driver->shares_pipes,
		.ends_at_answer = sandbox->ends_at_answer,
		.limits_work = !sandbox->command && sandbox->writable == WRITABLE_WORK,
	};
	for (int i = 0; i < LINE_COUNT; i++)
		container->fds[i] = -1;
	return container;
}

/* By snug's name and by the keeper's. One with no /work in it is best in the engine's memory. */
static int name_folder(const struct sandbox *sandbox, char **ours, char **theirs, struct error *err)
{
	const struct engine *engine = sandbox->engine;
	AUTO(free) char *path = NULL;
	TRY(scratch_name(&path, err));
	bool staged = engine->stage >= 0 && sandbox->work;
	*ours = staged ? xasprintf("/proc/self/fd/%d/%s", engine->stage_folder, path_base(path))
		       : xstrdup(path);
	*theirs = staged ? path_join(engine->stage_dir, path_base(path)) : xstrdup(path);
	return 0;
}

int container_start(const struct sandbox *sandbox, struct container **out, struct error *err)
{
	if (sandbox->work)
		TRY(workdir_check(sandbox->work, err));
	AUTO(container_release) struct container *container = container_new(sandbox);
	AUTO(strv_free) struct strv argv = {};
	if (sandbox->is_call)
		strv_add(&argv, GUEST_BIN "/launcher",
			 sandbox->under_init	    ? "init"
			 : container->input_by_gate ? "fifo"
						    : "own");
	strv_append(&argv, sandbox->argv);
	struct sandbox launched = *sandbox;
	launched.argv = &argv;

	if (sandbox->engine->driver->prepare)
		TRY(sandbox->engine->driver->prepare(sandbox, err));
	AUTO(free) char *dir = NULL;
	TRY(name_folder(sandbox, &container->dir, &dir, err));
	TRY(lease_take(dir, sandbox->engine, sandbox->work, &container->lease, err));
	TRY(fork_keeper(container, &launched, dir, err));
	/* Only now that there is a keeper to remove it all. */
	TRY(prepare(container, sandbox, err));
	container_signal(container, ORDER_CREATE);
	*out = MOVE(container);
	return 0;
}

int container_create_idle(const struct sandbox *sandbox, struct container **out, struct error *err)
{
	struct sandbox idle = *sandbox;
	idle.create_only = true;
	AUTO(container_release) struct container *container = NULL;
	TRY(container_start(&idle, &container, err));
	TRY(container_await_creation(container, err));
	if (container->ended)
		return error_set(err, -ECHILD, "%s", container->outcome.err.text);
	*out = MOVE(container);
	return 0;
}

int container_inspect(const struct sandbox *sandbox, struct inspection *out, struct error *err)
{
	AUTO(container_release) struct container *container = NULL;
	TRY(container_create_idle(sandbox, &container, err));
	const struct engine *engine = container->engine;
	return engine->driver->inspect(engine, container->dir, container->id, out, err);
}

void container_release(struct container *container)
{
	if (!container)
		return;
	for (int i = 0; i < GUEST_FILES; i++)
		fd_close(&container->outcome.files[i]);
	/* Unlike a close, this also reaches a keeper whose line a newer keeper has yet to drop. */
	shutdown(container->fds[LINE_KEEPER], SHUT_WR);
	for (int i = 0; i < LINE_COUNT; i++)
		fd_close(&container->fds[i]);
	if (container->keeper > 0)
		keepers_add(&container->engine->keepers, container->keeper, container->lease.path);
	else if (container->keeper < 0)
		unlink(container->lease.path);
	lease_close(&container->lease);
	occupants_free(&container->occupants);
	keepers_tend(&container->engine->keepers, KEEPER_BACKLOG);
	buf_free(&container->outcome.out);
	buf_free(&container->outcome.errors);
	buf_free(&container->outcome.channel);
	buf_free(&container->input);
	buf_free(&container->greeting);
	free(container->program);
	free(container->dir);
	free(container);
}
