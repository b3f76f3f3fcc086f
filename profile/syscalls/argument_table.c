#include "profile/syscalls/argument.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/net.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

/* The kernel reads each of these arguments as a 32-bit number. */
#define ALL UINT32_MAX

#define CLONE_NAMESPACES                                                               \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | \
	 CLONE_NEWPID | CLONE_NEWNET)
#define OPEN_TO_CHANGE (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)
#define SOCKET_FAMILIES 48
#define HARMLESS_DOMAIN_BITS 0x20008U

/* clang-format off */
#define NAME(constant) { constant, #constant }
static const struct value_name families[] = {
	NAME(AF_UNIX), NAME(AF_INET), NAME(AF_INET6), NAME(AF_NETLINK), NAME(AF_PACKET),
	NAME(AF_KEY), NAME(AF_RDS), NAME(AF_CAN), NAME(AF_TIPC), NAME(AF_BLUETOOTH), NAME(AF_ALG),
	NAME(AF_VSOCK), NAME(AF_XDP), {},
};
static const struct value_name requests[] = {
	NAME(TCGETS), NAME(TCSETS), NAME(TCSETSW), NAME(TCSETSF), NAME(TIOCSCTTY), NAME(TIOCGPGRP),
	NAME(TIOCSPGRP), NAME(TIOCSTI), NAME(TIOCGWINSZ), NAME(TIOCSWINSZ), NAME(FIONREAD),
	NAME(TIOCLINUX), NAME(FIONBIO), NAME(TIOCSETD), NAME(FIONCLEX), NAME(FIOCLEX),
	NAME(TIOCGETD), NAME(TIOCMGET), NAME(TIOCMSET), NAME(TIOCMBIS), NAME(TIOCMBIC),
	NAME(TIOCCONS), NAME(TIOCGSERIAL), NAME(TIOCSSERIAL), NAME(TIOCPKT), NAME(TIOCNOTTY),
	NAME(TCSBRKP), NAME(TIOCSBRK), NAME(TIOCCBRK), NAME(TIOCGSID), NAME(TIOCGPTN),
	NAME(TIOCSPTLCK), NAME(TIOCGPTPEER), NAME(TIOCGDEV), NAME(TIOCSIG), NAME(TIOCVHANGUP),
	NAME(TIOCOUTQ), NAME(FIOASYNC), NAME(FIOQSIZE),
	NAME(FICLONE), NAME(FICLONERANGE), NAME(FIDEDUPERANGE), NAME(FIBMAP), NAME(FIGETBSZ),
	NAME(FIFREEZE), NAME(FITHAW), NAME(FITRIM), NAME(FS_IOC_FIEMAP), NAME(FS_IOC_GETFLAGS),
	NAME(FS_IOC_SETFLAGS), NAME(FS_IOC_GETVERSION), NAME(FS_IOC_SETVERSION),
	NAME(FS_IOC_FSGETXATTR), NAME(FS_IOC_FSSETXATTR), NAME(FS_IOC_GETFSLABEL),
	NAME(BLKROGET), NAME(BLKGETSIZE), NAME(BLKGETSIZE64), NAME(BLKSSZGET), NAME(BLKPBSZGET),
	NAME(BLKFLSBUF), NAME(BLKDISCARD), NAME(BLKZEROOUT),
	NAME(SIOCATMARK), NAME(SIOCGIFNAME), NAME(SIOCGIFCONF), NAME(SIOCGIFFLAGS),
	NAME(SIOCSIFFLAGS), NAME(SIOCGIFADDR), NAME(SIOCSIFADDR), NAME(SIOCGIFDSTADDR),
	NAME(SIOCGIFBRDADDR), NAME(SIOCGIFNETMASK), NAME(SIOCGIFMETRIC), NAME(SIOCGIFMTU),
	NAME(SIOCSIFMTU), NAME(SIOCGIFHWADDR), NAME(SIOCGIFINDEX), NAME(SIOCGIFTXQLEN),
	NAME(SIOCGIFMAP), NAME(SIOCGARP), NAME(SIOCETHTOOL), NAME(SIOCOUTQNSD), {},
};
static const struct value_name options[] = {
	NAME(PR_SET_PDEATHSIG), NAME(PR_GET_PDEATHSIG), NAME(PR_GET_DUMPABLE), NAME(PR_SET_DUMPABLE),
	NAME(PR_GET_KEEPCAPS), NAME(PR_SET_KEEPCAPS), NAME(PR_SET_NAME), NAME(PR_GET_NAME),
	NAME(PR_GET_SECCOMP), NAME(PR_SET_SECCOMP), NAME(PR_CAPBSET_READ), NAME(PR_CAPBSET_DROP),
	NAME(PR_GET_SECUREBITS), NAME(PR_SET_SECUREBITS), NAME(PR_SET_TIMERSLACK),
	NAME(PR_GET_TIMERSLACK), NAME(PR_TASK_PERF_EVENTS_DISABLE), NAME(PR_TASK_PERF_EVENTS_ENABLE),
	NAME(PR_MCE_KILL), NAME(PR_MCE_KILL_GET), NAME(PR_SET_MM), NAME(PR_SET_CHILD_SUBREAPER),
	NAME(PR_GET_CHILD_SUBREAPER), NAME(PR_SET_NO_NEW_PRIVS), NAME(PR_GET_NO_NEW_PRIVS),
	NAME(PR_GET_TID_ADDRESS), NAME(PR_SET_THP_DISABLE), NAME(PR_GET_THP_DISABLE),
	NAME(PR_CAP_AMBIENT), NAME(PR_SVE_SET_VL), NAME(PR_SVE_GET_VL), NAME(PR_GET_SPECULATION_CTRL),
	NAME(PR_SET_SPECULATION_CTRL), NAME(PR_PAC_RESET_KEYS), NAME(PR_SET_TAGGED_ADDR_CTRL),
	NAME(PR_GET_TAGGED_ADDR_CTRL), NAME(PR_SET_IO_FLUSHER), NAME(PR_GET_IO_FLUSHER),
	NAME(PR_SET_SYSCALL_USER_DISPATCH), NAME(PR_SCHED_CORE), NAME(PR_SET_VMA),
	NAME(PR_SET_PTRACER), { 65, "PR_SET_MDWE" }, { 66, "PR_GET_MDWE" },
	{ 67, "PR_SET_MEMORY_MERGE" }, { 68, "PR_GET_MEMORY_MERGE" }, { 0x41555856, "PR_GET_AUXV" },
	{},
};
static const struct value_name clone_flags[] = {
	NAME(CLONE_VM), NAME(CLONE_FS), NAME(CLONE_FILES), NAME(CLONE_VFORK), NAME(CLONE_THREAD),
	NAME(CLONE_NEWNS), NAME(CLONE_NEWCGROUP), NAME(CLONE_NEWUTS), NAME(CLONE_NEWIPC),
	NAME(CLONE_NEWUSER), NAME(CLONE_NEWPID), NAME(CLONE_NEWNET), {},
};
static const struct value_name open_flags[] = {
	NAME(O_WRONLY), NAME(O_RDWR), NAME(O_CREAT), NAME(O_TRUNC), {},
};

static const struct pattern harmless_requests[] = {
	{ 0xfffffff0, 0x5400 }, /* terminal attributes, up to TIOCGPGRP */
	{ 0xfffffffe, TIOCSPGRP }, /* and TIOCOUTQ */
	{ ALL, TIOCGWINSZ }, { ALL, TIOCSWINSZ }, { ALL, FIONREAD }, { ALL, FIONBIO },
	{ ALL, TIOCNOTTY }, { ALL, TIOCGSID },
	{ ALL, 0x5441 }, /* TIOCGPTPEER */
	{ 0xfffffffc, FIONCLEX }, /* and FIOCLEX, FIOASYNC */
	{ ALL, 0x40045431 }, /* TIOCSPTLCK */
	{ ALL, 0x40049409 }, /* FICLONE */
	{ 0xfffffff8, 0x402c5428 }, /* TCSETS2 and its two twins */
	{ ALL, 0x80045430 }, /* TIOCGPTN */
	{ ALL, 0x80086601 }, /* FS_IOC_GETFLAGS */
	{ ALL, 0x802c542a }, /* TCGETS2 */
	{ ALL, 0xc020660b }, /* FS_IOC_FIEMAP */
	{},
};
/* They only ask, and only a socket answers. */
static const struct pattern interface_requests[] = {
	{ ALL, SIOCATMARK }, { ALL, SIOCGIFNAME }, { ALL, SIOCGIFCONF }, { ALL, SIOCGIFFLAGS },
	{ ALL, SIOCGIFADDR }, { ALL, SIOCGIFDSTADDR }, { ALL, SIOCGIFBRDADDR },
	{ ALL, SIOCGIFNETMASK }, { ALL, SIOCGIFMETRIC }, { ALL, SIOCGIFMTU }, { ALL, SIOCGIFHWADDR },
	{ ALL, SIOCGIFINDEX }, { ALL, SIOCGIFTXQLEN }, { ALL, SIOCOUTQNSD }, {},
};
static const struct pattern harmless_options[] = {
	{ 0xffffffe0, 0 }, /* names, dumpability, capabilities and timer slack */
	{ 0xfffffffc, PR_SET_CHILD_SUBREAPER }, /* and no-new-privileges */
	{ 0xfffffffc, PR_GET_TID_ADDRESS }, /* and huge pages */
	{ ALL, PR_CAP_AMBIENT },
	{ ALL, 0x53564d41 }, /* PR_SET_VMA, which names a mapping */
	{},
};
/* Those of Docker's default: none that turns off address randomisation. */
static const struct pattern harmless_domains[] = { { ~HARMLESS_DOMAIN_BITS, 0 }, { ALL, ALL }, {} };
static const struct pattern unix_only[] = { { ALL, AF_UNIX }, {} };

#define FLAG(bit) { bit, bit }
static const struct pattern new_namespaces[] = {
	FLAG(CLONE_NEWUSER), FLAG(CLONE_NEWNS), FLAG(CLONE_NEWCGROUP), FLAG(CLONE_NEWUTS),
	FLAG(CLONE_NEWIPC), FLAG(CLONE_NEWPID), FLAG(CLONE_NEWNET), {},
};
/* ADDR_NO_RANDOMIZE, but not the query that has every bit set. */
static const struct pattern no_randomisation[] = { { 0x80040000, 0x40000 }, {} };
static const struct value_class changing[] = {
	{ { OPEN_TO_CHANGE }, CHANGE_FILES, .any_bit = true }, {},
};

#define CLASSES(...) (const struct value_class[]){ __VA_ARGS__, {} }
#define PATTERNS(...) (const struct pattern[]){ __VA_ARGS__, {} }

const struct argument arguments[] = {
	{
		"clone", 0, ALL, clone_flags, .flags = true,
		.classes = CLASSES({ { CLONE_NAMESPACES }, NAMESPACES, .any_bit = true },
				   { FLAG(CLONE_THREAD), THREADS }),
		.otherwise = PROCESSES,
		.rules = RULES_BY_FLAGS,
		.freed_by = ABILITY_BIT(NAMESPACES),
		.comes_with = ABILITY_BIT(NAMESPACES),
		.naming_grants = ABILITY_BIT(PROCESSES),
		.hazards = new_namespaces,
		.docker_refuses = new_namespaces,
	},
	{ "fcntl", 1, ALL },
	{ "fcntl64", 1, ALL },
	{
		"ioctl", 1, ALL, requests,
		/* The generator counts on these two differing in their last four bits only. */
		.classes = CLASSES({ { ALL, TIOCSTI }, TERMINAL_INJECTION },
				   { { ALL, TIOCLINUX }, TERMINAL_INJECTION }),
		.otherwise = BASIC,
		.rules = RULES_BY_LIST,
		.harmless = harmless_requests,
		.with_network = interface_requests,
		.freed_by = ABILITY_BIT(TERMINAL_INJECTION),
		.comes_with = ABILITY_BIT(TERMINAL_INJECTION),
		.hazards = PATTERNS({ ALL, TIOCSTI }, { ALL, TIOCLINUX }),
		.singly = true,
	},
	{ "open", 1, OPEN_TO_CHANGE, open_flags, .flags = true, changing, READ_FILES },
	{ "openat", 2, OPEN_TO_CHANGE, open_flags, .flags = true, changing, READ_FILES },
	{
		"personality", 0, ALL,
		.classes = CLASSES({ { ~HARMLESS_DOMAIN_BITS, 0 }, UNUSUAL }, { { ALL, ALL }, UNUSUAL }),
		.otherwise = ADMIN,
		.rules = RULES_BY_LIST,
		.harmless = harmless_domains,
		.freed_by = ABILITY_BIT(ADMIN),
		.comes_with = ABILITY_BIT(ADMIN),
		.hazards = no_randomisation,
		.docker_refuses = no_randomisation,
	},
	{
		"prctl", 0, ALL, options,
		.rules = RULES_BY_LIST,
		.harmless = harmless_options,
		.singly = true,
	},
	{
		"socket", 0, ALL, families,
		.classes = CLASSES({ { ALL, AF_UNIX }, LOCAL_IPC },
				   { { ALL, AF_INET }, NETWORK },
				   { { ALL, AF_INET6 }, NETWORK },
				   /* Only the routing protocol, from which libc lists interfaces. */
				   { { ALL, AF_NETLINK }, NETWORK, .zero_index = 2 }),
		.otherwise = RAW_SOCKETS,
		.rules = RULES_BY_ABILITY,
		.value_count = SOCKET_FAMILIES,
		.freed_by = ABILITY_BIT(RAW_SOCKETS),
		.comes_with = ABILITY_BIT(LOCAL_IPC),
		.naming_grants = ABILITY_BIT(NETWORK) | ABILITY_BIT(LOCAL_IPC),
		.docker_refuses = PATTERNS({ ALL, AF_ALG }, { ALL, AF_VSOCK }),
		/* PAM takes this errno for a kernel without auditing, and EPERM for a failure. */
		.excused = { AF_NETLINK, 2, NETLINK_AUDIT, EPROTONOSUPPORT },
	},
	/*
	 * The family is out of a filter's sight, and libseccomp copies a rule for socket to this call
	 * without its condition. Only a refusal with an errno of its own outranks that copy.
	 */
	{ "socketcall", 0, ALL, .stands_for = "socket", .selector = SYS_SOCKET },
	{
		"socketpair", 0, ALL, families,
		.classes = CLASSES({ { ALL, AF_UNIX }, LOCAL_IPC }),
		.otherwise = RAW_SOCKETS,
		.rules = RULES_BY_LIST,
		.harmless = unix_only,
		.freed_by = ABILITY_BIT(RAW_SOCKETS),
	},
	{ "unshare", 0, ALL, clone_flags, .flags = true },
	{},
};
/* clang-format on */
