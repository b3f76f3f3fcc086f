#include "profile/syscalls/ability.h"

#include "base/alloc.h"
#include "base/text.h"

const struct ability_info abilities[ABILITY_COUNT] = {
	[BASIC] = { "basic", "memory, signals, clocks, open descriptors and facts about itself",
		    .implies = ABILITY_BIT(TIMERS) },
	[TIMERS] = { "timers", "alarms and waiting for them" },
	[READ_FILES] = { "read-files", "opening, listing and inspecting files" },
	[CHANGE_FILES] = { "change-files", "creating, renaming, linking and removing files",
			   .implies = ABILITY_BIT(READ_FILES) },
	[XATTRS] = { "xattrs", "extended attributes and ACLs" },
	[WATCH_FILES] = { "watch-files", "being told when files change" },
	[PROCESSES] = { "processes", "starting, waiting for and grouping processes",
			.implies = ABILITY_BIT(THREADS) | ABILITY_BIT(READ_FILES) },
	[THREADS] = { "threads", "starting threads" },
	[EVENT_LOOP] = { "event-loop", "epoll and the descriptors made for it" },
	[SCHEDULING] = { "scheduling", "choosing its own CPUs and scheduling policy" },
	[SET_IDS] = { "set-ids", "changing its own user, groups and capabilities" },
	[LOCK_MEMORY] = { "lock-memory", "keeping pages in memory" },
	[ASYNC_IO] = { "async-io", "the kernel's older asynchronous I/O", .rare = true },
	[SYSV_IPC] = { "sysv-ipc", "System V shared memory, semaphores and queues", .rare = true },
	[MESSAGE_QUEUES] = { "message-queues", "POSIX message queues", .rare = true },
	[SELF_SANDBOX] = { "self-sandbox", "restricting itself further" },
	[LOCAL_IPC] = { "local-ipc", "socket pairs; with an allow entry, Unix sockets too" },
	[UNUSUAL] = { "unusual", "harmless calls that belong to no family", .singly = true,
		      .rare = true },

	[NETWORK] = { "network", "IP, Unix and routing sockets",
		      "reaches whatever the network namespace can, and much kernel code",
		      .implies = ABILITY_BIT(LOCAL_IPC) },
	[RAW_SOCKETS] = { "raw-sockets", "sockets of every other family",
			  "reaches rarely used protocols, a frequent source of kernel bugs",
			  .implies = ABILITY_BIT(NETWORK) },
	[MOUNTS] = { "mounts", "mounting filesystems and changing the root",
		     "can uncover masked paths and reach filesystem parsers in the kernel" },
	[NAMESPACES] = { "namespaces", "creating and joining namespaces",
			 "a new user namespace holds every capability, the first step of most "
			 "escapes" },
	[PTRACE] = { "ptrace", "reading and steering other processes",
		     "takes over the memory and descriptors of other processes" },
	[BPF] = { "bpf", "eBPF", "loads programs into the kernel" },
	[IO_URING] = { "io-uring", "io_uring",
		       "performs file and socket operations that seccomp never sees" },
	[PERF] = { "perf", "performance counters", "exposes side channels and much kernel code" },
	[KEYRINGS] = { "keyrings", "the kernel's key store", "keyrings are shared with the host" },
	[USERFAULTFD] = { "userfaultfd", "handling its own page faults",
			  "can hold the kernel still in the middle of a race" },
	[MODULES] = { "modules", "kernel modules and kexec",
		      "replaces or extends the running kernel" },
	[TERMINAL_INJECTION] = { "terminal-injection", "the TIOCSTI and TIOCLINUX requests",
				 "types commands into the terminal that started the container" },
	[NUMA] = { "numa", "placing memory on NUMA nodes", "changes the host's memory placement" },
	[ADMIN] = { "admin", "clocks, swap, quotas, I/O ports and obsolete calls",
		    "acts on the whole machine, or reaches code that nobody maintains" },
};

uint64_t abilities_unguarded(bool everyday)
{
	uint64_t set = 0;
	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++)
		if (!ability_guarded(ability) && !(everyday && abilities[ability].rare))
			set |= ABILITY_BIT(ability);
	return set;
}

int ability_find(const char *name, enum ability *out, struct error *err)
{
	AUTO(strv_free) struct strv names = {};
	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++) {
		if (text_equal(name, abilities[ability].name)) {
			*out = ability;
			return 0;
		}
		strv_add(&names, abilities[ability].name);
	}
	AUTO(free) char *hint = text_suggest_or_list(name, &names);
	return error_set(err, -EINVAL, "unknown ability \"%s\"%s", name, hint);
}
