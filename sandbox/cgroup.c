#include "sandbox/cgroup.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>
#include <unistd.h>

#define REMOVAL_PATIENCE 5.0

static bool is_v2(const char *path)
{
	struct statfs status;
	return statfs(path, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
}

enum cgroup_layout cgroup_layout(void)
{
	if (is_v2(CGROUP_ROOT))
		return CGROUP_V2;
	return is_v2(CGROUP_ROOT "/unified") ? CGROUP_HYBRID : CGROUP_V1;
}

static bool read_words(const char *path, struct strv *words)
{
	struct error ignored;
	AUTO(buf_free) struct buf text = {};
	bool found = file_read(path, MIB, &text, &ignored) == 0;
	strv_split(words, buf_text(&text), " \n");
	return found;
}

int cgroup_check(struct error *err)
{
	static const struct {
		const char *controller, *v1_file;
	} needs[] = {
		{ "memory", CGROUP_ROOT "/memory/memory.limit_in_bytes" },
		{ "cpu", CGROUP_ROOT "/cpu/cpu.cfs_quota_us" },
		{ "pids", CGROUP_ROOT "/pids/cgroup.procs" },
	};
	AUTO(strv_free) struct strv controllers = {};
	bool v2 = read_words(CGROUP_ROOT "/cgroup.controllers", &controllers);
	for (size_t i = 0; i < COUNT(needs); i++) {
		if (v2 && !strv_contains(&controllers, needs[i].controller))
			return error_set(err, -ENOTSUP, "the %s cgroup controller is not enabled",
					 needs[i].controller);
		if (access(v2 ? CGROUP_ROOT "/cgroup.procs" : needs[i].v1_file, W_OK) < 0)
			return error_errno(err, "cannot use the %s cgroup", needs[i].controller);
	}

	struct sysinfo machine;
	if (!v2 && access(CGROUP_ROOT "/memory/memory.memsw.limit_in_bytes", F_OK) < 0 &&
	    (sysinfo(&machine) < 0 || machine.totalswap))
		return error_set(err, -ENOTSUP, "swap cannot be limited; boot with swapaccount=1");
	return 0;
}

static const struct {
	const char *v1_hierarchy, *v1_name, *v2_name;
	const char *key; /* what stands before the number, where there are several */
} files[] = {
	[CGROUP_OOM_KILLS] = { "memory/", "memory.oom_control", "memory.events", "oom_kill " },
	[CGROUP_TASK_COUNT] = { "pids/", "pids.current", "pids.current" },
	[CGROUP_CPU_TIME] = { "cpuacct/", "cpuacct.usage", "cpu.stat", "usage_usec " },
	[CGROUP_PROCESSES] = { "pids/", "cgroup.procs", "cgroup.procs" },
	[CGROUP_THREADS] = { "pids/", "tasks", "cgroup.threads" },
};

int cgroup_open(const struct cgroup_place *places, const char *id, enum cgroup_file file)
{
	bool v2 = is_v2(CGROUP_ROOT);
	int fd = -1;
	for (; *id && places->before && fd < 0; places++) {
		AUTO(free)
		char *path =
			xasprintf(CGROUP_ROOT "/%s%s%s%s/%s", v2 ? "" : files[file].v1_hierarchy,
				  places->before, id, places->after,
				  v2 ? files[file].v2_name : files[file].v1_name);
		fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	return fd;
}

int64_t cgroup_read(int fd, enum cgroup_file file)
{
	char text[512] = "", *end;
	if (pread(fd, text, sizeof(text) - 1, 0) <= 0)
		return -1;
	const char *key = files[file].key, *found = key ? strstr(text, key) : NULL;
	const char *start = found ? found + strlen(key) : text;
	int64_t number = strtoll(start, &end, 10);
	return end > start ? number : -1;
}

int64_t cgroup_number(const struct cgroup_place *places, const char *id, enum cgroup_file file)
{
	AUTO(fd_close) int fd = cgroup_open(places, id, file);
	return cgroup_read(fd, file);
}

bool cgroup_list(const struct cgroup_place *places, const char *id, enum cgroup_file file,
		 struct strv *out)
{
	AUTO(fd_close) int fd = cgroup_open(places, id, file);
	AUTO(buf_free) struct buf text = {};
	if (fd_read_all(fd, 16 * MIB, &text) < 0)
		return false;
	strv_split(out, buf_text(&text), "\n");
	return true;
}

static int remove_one(const char *path)
{
	AUTO(free) char *members = path_join(path, "cgroup.procs");
	double deadline = clock_now() + REMOVAL_PATIENCE;
	while (rmdir(path) < 0 && errno != ENOENT && errno != ENOTDIR) {
		if (errno != EBUSY || clock_now() > deadline)
			return -errno;
		AUTO(strv_free) struct strv pids = {};
		read_words(members, &pids);
		STRV_EACH(text, &pids) {
			pid_t pid = (pid_t)strtol(text, NULL, 10);
			if (pid > 0)
				kill(pid, SIGKILL);
		}
		usleep(1000);
	}
	return 0;
}

int cgroup_remove(const char *name)
{
	if (is_v2(CGROUP_ROOT)) {
		AUTO(free) char *path = path_join(CGROUP_ROOT, name);
		return remove_one(path);
	}
	DIR *hierarchies = opendir(CGROUP_ROOT);
	if (!hierarchies)
		return -errno;
	int result = 0;
	for (const struct dirent *entry; (entry = readdir(hierarchies));) {
		AUTO(free) char *path = xasprintf(CGROUP_ROOT "/%s/%s", entry->d_name, name);
		int r = entry->d_type == DT_DIR && entry->d_name[0] != '.' ? remove_one(path) : 0;
		result = r < 0 ? r : result;
	}
	closedir(hierarchies);
	return result;
}
