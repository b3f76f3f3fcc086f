#include "sandbox/work/private_folder.h"

#include "base/alloc.h"
#include "base/child.h"
#include "base/file.h"
#include "base/scratch.h"
#include "base/tree.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define REMOVAL_ATTEMPTS 30

static bool remove_now(const struct private_folder *folder)
{
	return tree_remove(folder->path) == 0 &&
	       (unlink(folder->lease.path) == 0 || errno == ENOENT);
}

[[noreturn]] static void remove_later(const struct private_folder *folder, int line)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "sandbox-janitor");
	dup2(line, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	for (char unused; read(STDIN_FILENO, &unused, 1) > 0;)
		continue;
	/* snug was killed, and its containers are still being ended. */
	for (int tries = 0; tries < REMOVAL_ATTEMPTS; tries++)
		if (sleep(1) == 0 && remove_now(folder))
			break;
	_exit(0);
}

int private_folder_create(struct private_folder **out, struct error *err)
{
	struct private_folder *folder = *out = xcalloc(1, sizeof(*folder));
	folder->line = -1;
	TRY(scratch_name(&folder->path, err));
	TRY(lease_take(folder->path, NULL, NULL, &folder->lease, err));
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0 || (folder->janitor = fork()) < 0)
		return error_errno(err, "cannot make a work directory");
	if (folder->janitor == 0)
		remove_later(folder, ends[0]);
	close(ends[0]);
	folder->line = ends[1];
	return file_make_dirs(folder->path, 0700, err);
}

void private_folder_remove(struct private_folder *folder)
{
	if (!folder)
		return;
	/* If it cannot go yet, the janitor tries again. */
	if (folder->lease.path && remove_now(folder) && folder->janitor > 0 &&
	    kill(folder->janitor, SIGKILL) == 0)
		child_wait(folder->janitor);
	fd_close(&folder->line);
	lease_close(&folder->lease);
	free(folder->path);
	free(folder);
}
