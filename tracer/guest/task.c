#include "tracer/guest/task.h"

#include "base/alloc.h"

#include <dirent.h>
#include <sys/uio.h>

#define BUCKETS 4096

static struct task *buckets[BUCKETS];

static struct task **slot_of(pid_t tid)
{
	struct task **slot = &buckets[(unsigned)tid % BUCKETS];
	while (*slot && (*slot)->tid != tid)
		slot = &(*slot)->next;
	return slot;
}

struct task *task_find(pid_t tid)
{
	return *slot_of(tid);
}

struct task *task_get(pid_t tid)
{
	struct task **slot = slot_of(tid);
	if (!*slot) {
		*slot = xcalloc(1, sizeof(**slot));
		(*slot)->tid = tid;
		(*slot)->in_workload = true;
	}
	return *slot;
}

void task_renumber(struct task *task, pid_t tid)
{
	*slot_of(task->tid) = task->next;
	task->tid = tid;
	task->next = NULL;
	*slot_of(tid) = task;
}

void task_remove(struct task *task)
{
	*slot_of(task->tid) = task->next;
	free(task->injection);
	free(task);
}

void task_each_sibling(const struct task *task, void (*visit)(struct task *sibling))
{
	AUTO(free) char *path = xasprintf("/proc/%d/task", task->tid);
	DIR *threads = opendir(path);
	for (const struct dirent *entry; threads && (entry = readdir(threads));) {
		struct task *sibling = task_find((pid_t)strtol(entry->d_name, NULL, 10));
		if (sibling && sibling != task)
			visit(sibling);
	}
	if (threads)
		closedir(threads);
}

size_t task_read(pid_t tid, uint64_t address, void *into, size_t length)
{
	ssize_t count = process_vm_readv(tid, &(struct iovec){ into, length }, 1,
					 &(struct iovec){ (void *)address, length }, 1, 0);
	return count < 0 ? 0 : (size_t)count;
}
