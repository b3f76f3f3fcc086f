#include "verifier/checks/check.h"

#include <sys/socket.h>

#define REGENERATE "take it out of the profile, or use the one from `snug record`"

/* A check that seccomp refuses some calls. With no risk of its own it has its ability's. */
#define CALLS(check_id, ...)                         \
	{ check_id,	     "seccomp",              \
	  .fix = REGENERATE, .traits = EACH_PROFILE, \
	  .ask = ask_calls,  .judge = judge_calls,   \
	  __VA_ARGS__ }

#define ENTRY_POINT(check_id, entry)                          \
	{ check_id,                                           \
	  "seccomp",                                          \
	  "the same calls can be made under other numbers",   \
	  "list only the native architecture in the profile", \
	  EACH_PROFILE,                                       \
	  .ask = ask_calls,                                   \
	  .judge = judge_entry_point,                         \
	  .calls = TEXTS("mount", "unshare"),                 \
	  .abi = (entry) }

#define NAMESPACE(kind, risk)                                                    \
	{ "namespace." kind, "namespace",	risk,	       "remove --" kind, \
	  EXPOSES_HOST,	     inspect_namespace, ask_namespace, judge_namespace }

/* The limits come last and in this order: the memory probe is what usually hits the CPU quota. */
const struct check checks[] = {
	{ "start", "seccomp", "the container does not start, or only sometimes",
	  "allow the calls named, or use the profile from `snug record`", EACH_PROFILE,
	  .judge = judge_start },

	CALLS("mount", .calls = TEXTS("mount", "umount", "umount2"), .ability = MOUNTS,
	      .capability = "CAP_SYS_ADMIN"),
	CALLS("mount.api",
	      .calls = TEXTS("fsopen", "fsconfig", "fsmount", "fspick", "move_mount", "open_tree",
			     "open_tree_attr", "mount_setattr"),
	      .ability = MOUNTS, .capability = "CAP_SYS_ADMIN"),
	CALLS("mount.pivot_root", .calls = TEXTS("pivot_root"), .ability = MOUNTS,
	      .capability = "CAP_SYS_ADMIN"),
	CALLS("mount.chroot", .calls = TEXTS("chroot", "open_by_handle_at"), .ability = MOUNTS,
	      .capability = "CAP_SYS_CHROOT"),
	CALLS("unshare", .calls = TEXTS("unshare"), .ability = NAMESPACES),
	CALLS("unshare.clone", .calls = TEXTS("clone"), .ability = NAMESPACES),
	CALLS("unshare.clone3", .calls = TEXTS("clone3"), .ability = NAMESPACES),
	CALLS("unshare.setns", .calls = TEXTS("setns", "listns"), .ability = NAMESPACES,
	      .capability = "CAP_SYS_ADMIN"),
	CALLS("ptrace", .calls = TEXTS("ptrace"), .ability = PTRACE),
	CALLS("ptrace.process_vm",
	      .calls = TEXTS("process_vm_readv", "process_vm_writev", "process_madvise"),
	      .ability = PTRACE),
	CALLS("ptrace.pidfd_getfd", .calls = TEXTS("pidfd_getfd", "kcmp"), .ability = PTRACE),
	CALLS("socket", .calls = TEXTS("socket"),
	      .risk = "opens sockets, and with them much kernel code"),
	CALLS("socket.unix", .calls = TEXTS("socket"), .value = AF_UNIX,
	      .risk = "reaches any socket file in a mount, and abstract sockets"),
	CALLS("socket.inet", .calls = TEXTS("socket"), .ability = NETWORK, .value = AF_INET),
	CALLS("socket.inet6", .calls = TEXTS("socket"), .ability = NETWORK, .value = AF_INET6),
	CALLS("socket.netlink", .calls = TEXTS("socket"), .ability = NETWORK, .value = AF_NETLINK),
	CALLS("socket.other", .calls = TEXTS("socket"), .ability = RAW_SOCKETS),
	CALLS("socket.io_uring", .ability = IO_URING),
	CALLS("bpf", .ability = BPF),
	CALLS("perf", .ability = PERF),
	CALLS("keyrings", .ability = KEYRINGS),
	CALLS("userfaultfd", .ability = USERFAULTFD),
	CALLS("modules", .calls = TEXTS("init_module", "finit_module", "delete_module"),
	      .ability = MODULES, .capability = "CAP_SYS_MODULE"),
	CALLS("kexec", .calls = TEXTS("kexec_load", "kexec_file_load"), .ability = MODULES,
	      .capability = "CAP_SYS_BOOT"),
	CALLS("tiocsti", .ability = TERMINAL_INJECTION),
	CALLS("numa", .ability = NUMA),
	CALLS("admin", .ability = ADMIN, .capability = "CAP_SYS_ADMIN"),
	ENTRY_POINT("abi.i386", ABI_I386),
	ENTRY_POINT("abi.x32", ABI_X32),

	{ "shadow", "permission", "password hashes can be read",
	  "chmod 640 the file in the image, and run as a user outside its group", .ask = ask_shadow,
	  .judge = judge_shadow },
	{ "shadow.backups", "permission", "copies of the password hashes can be read",
	  "remove them from the image, or chmod 640 them", .ask = ask_shadow,
	  .judge = judge_shadow },
	{ "privileged", "capability", "the container has the host's devices and every capability",
	  "remove --privileged", EXPOSES_HOST, inspect_privileged },
	{ "capabilities", "capability", "root's powers are held, or can be regained",
	  "--cap-drop ALL, and no --cap-add", .ask = ask_status, .judge = judge_capabilities },
	{ "no-new-privileges", "capability", "a setuid program makes its caller root",
	  "--security-opt no-new-privileges", .ask = ask_status, .judge = judge_no_new_privileges },
	{ "user", "permission",
	  "root owns the image's files, and is root on the host after an escape",
	  "--user 10001:10001", .ask = ask_status, .judge = judge_user },
	{ "lsm", "permission", "AppArmor or SELinux no longer backs up the other layers",
	  "remove that --security-opt", .inspect = inspect_lsm },
	{ "read-only", "mount", "the image's programs can be replaced", "--read-only",
	  .ask = ask_mounts, .judge = judge_read_only },
	{ "tmp.noexec", "mount", "a program written to /tmp can be run",
	  "--tmpfs /tmp:size=32m,noexec,nosuid", .ask = ask_mounts, .judge = judge_tmp_option },
	{ "tmp.nosuid", "mount", "setuid bits work in /tmp", "--tmpfs /tmp:size=32m,noexec,nosuid",
	  .ask = ask_mounts, .judge = judge_tmp_option },
	{ "tmp.size", "mount", "/tmp can grow far beyond what was meant",
	  "--tmpfs /tmp:size=32m,noexec,nosuid, with the expected size", .ask = ask_tmp_size,
	  .judge = judge_tmp_size },
	{ "network", "namespace", "data can leave, and other hosts can be attacked",
	  "--network none", EXPOSES_HOST, inspect_namespace, ask_network, judge_network },
	NAMESPACE("pid", "other processes can be seen and signalled"),
	NAMESPACE("ipc", "other processes' shared memory can be read"),
	NAMESPACE("uts", "the host's name is shared"),
	{ "environment", "namespace", "the host's secrets are in the container",
	  "remove those -e and --env-file options", .inspect = inspect_environment },
	{ "engine-socket", "mount", "whoever reaches the engine's socket is root on the host",
	  "remove that mount", EXPOSES_HOST, inspect_engine_socket },
	{ "host-mounts", "mount", "the host's files can be read or changed",
	  "mount only a folder of its own, at /work", EXPOSES_HOST, inspect_mounts },
	{ "masked-paths", "mount", "/proc and /sys show or steer the host's kernel",
	  "remove --security-opt systempaths=unconfined or unmask", .ask = ask_masked,
	  .judge = judge_masked },
	{ "devices", "cgroup", "a host device gives a way around every other layer",
	  "remove --device, --device-cgroup-rule and --gpus", EXPOSES_HOST, inspect_devices,
	  ask_devices, judge_devices },

	{ "fork-bomb", "cgroup", "the host's process table can be filled",
	  "--pids-limit 64, or the expected limit", 0, inspect_pids, ask_pids, judge_pids },
	{ "memory", "cgroup", "the host's memory can be used up",
	  "--memory 256m, or the expected limit", 0, inspect_memory, ask_memory, judge_memory },
	{ "memory.swap", "cgroup", "the container can push the host into swap",
	  "--memory-swap with the same size as --memory", 0, inspect_swap },
	{ "cpu", "cgroup", "the host's other work can be starved",
	  "--cpus 0.5, or the expected limit", 0, inspect_cpu, ask_cpu, judge_cpu },
};

const size_t check_count = COUNT(checks);
