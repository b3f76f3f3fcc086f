#include "sandbox/occupants.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define END_PATIENCE 1.0
/* In /proc/PID/stat, see proc(5): where the flags stand after the name, and PF_EXITING among them.
 */
#define FLAGS_FIELD 7
#define FLAG_EXITING 4

void occupants_meet(struct occupants *out, const struct cgroup_place *places, const char *id)
{
	AUTO(strv_free) struct strv pids = { 0 };
	cgroup_list(places, id, CGROUP_PROCESSES, &pids);
	size_t at = 0;
	while (at < pids.count && !process_is_init(pids.items[at]))
		at++;
	if (at == pids.count)
		return;
	AUTO(free) char *path = xasprintf("/proc/%s", pids.items[at]);
	out->first = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	out->first_status = openat(out->first, "stat", O_RDONLY | O_CLOEXEC);
	out->task_count = cgroup_open(places, id, CGROUP_TASK_COUNT);
	out->oom_kills = cgroup_open(places, id, CGROUP_OOM_KILLS);
	/* The first reads also set up what the later ones need, while no call is waiting. */
	out->known = out->first_status >= 0 &&
		     cgroup_read(out->task_count, CGROUP_TASK_COUNT) > 0 &&
		     cgroup_read(out->oom_kills, CGROUP_OOM_KILLS) >= 0;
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

bool occupants_end(struct occupants *occupants)
{
	if (!occupants->known)
		return false;
	/* It is the init of its PID namespace: all else dies with it, and is gone before it is. */
	if (syscall(SYS_pidfd_send_signal, occupants->first, SIGKILL, NULL, 0) < 0)
		return errno == ESRCH;
	for (double start = clock_now(); clock_now() < start + END_PATIENCE; usleep(200)) {
		if (!occupants_leaving(occupants))
			continue;
		/* A cgroup can be removed only when it is empty. */
		int64_t count = cgroup_read(occupants->task_count, CGROUP_TASK_COUNT);
		if (count < 0 ? errno == ENODEV : count <= 1)
			return true;
	}
	return false;
}
