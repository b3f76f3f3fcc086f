#include "sandbox/occupants.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In /proc/PID/stat, see proc(5): the flags' place after the name, and PF_EXITING among them. */
#define FLAGS_FIELD 7
#define FLAG_EXITING 4

void occupants_meet(struct occupants *out, const struct cgroup_place *places, const char *id)
{
	AUTO(strv_free) struct strv pids = {};
	cgroup_list(places, id, CGROUP_PROCESSES, &pids);
	size_t at = 0;
	while (at < pids.count && !process_is_init(pids.items[at]))
		at++;
	if (at == pids.count)
		return;
	AUTO(free) char *path = xasprintf("/proc/%s", pids.items[at]);
	out->first = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	out->first_status = out->first < 0 ? -1 : openat(out->first, "stat", O_RDONLY | O_CLOEXEC);
	out->task_count = cgroup_open(places, id, CGROUP_TASK_COUNT);
	out->oom_kills = cgroup_open(places, id, CGROUP_OOM_KILLS);
	out->known = true;
	/* The first reads also set up what the later ones need, while no call is waiting. */
	if (out->first_status < 0 || cgroup_read(out->task_count, CGROUP_TASK_COUNT) <= 0 ||
	    cgroup_read(out->oom_kills, CGROUP_OOM_KILLS) < 0)
		occupants_free(out);
	occupants_leaving(out);
}

bool occupants_leaving(struct occupants *occupants)
{
	char text[512] = "";
	if (!occupants->known || occupants->leaving)
		return occupants->leaving;
	if (pread(occupants->first_status, text, sizeof(text) - 1, 0) < 0)
		return occupants->leaving = errno == ESRCH;
	const char *at = strrchr(text, ')');
	for (int field = 0; at && field < FLAGS_FIELD; field++)
		at = strchr(at + 1, ' ');
	return occupants->leaving = at && (strtoul(at, NULL, 10) & FLAG_EXITING);
}

static bool are_gone(struct occupants *occupants)
{
	if (!occupants_leaving(occupants))
		return false;
	/* A cgroup can be removed only when it is empty. */
	int64_t count = cgroup_read(occupants->task_count, CGROUP_TASK_COUNT);
	return count < 0 ? errno == ENODEV : count <= 1;
}

bool occupants_end(struct occupants *occupants, double patience)
{
	if (!occupants->known)
		return false;
	/* It is the init of its PID namespace: all else dies with it, and is gone before it is. */
	if (syscall(SYS_pidfd_send_signal, occupants->first, SIGKILL, NULL, 0) < 0)
		return errno == ESRCH;
	for (double deadline = clock_now() + patience; !are_gone(occupants); usleep(200))
		if (clock_now() >= deadline)
			return false;
	return true;
}

void occupants_free(struct occupants *occupants)
{
	if (!occupants->known)
		return;
	fd_close(&occupants->first);
	fd_close(&occupants->first_status);
	fd_close(&occupants->task_count);
	fd_close(&occupants->oom_kills);
	*occupants = (struct occupants){};
}
