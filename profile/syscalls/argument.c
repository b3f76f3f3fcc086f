#include "profile/syscalls/argument.h"

#include "base/alloc.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define ALL UINT32_MAX
#define SOCKET_FAMILIES 48

struct name {
	uint32_t value;
	const char *text;
};

/* clang-format off */
#define NAME(constant) { constant, #constant }
static const struct name families[] = {
	NAME(AF_UNIX), NAME(AF_INET), NAME(AF_INET6), NAME(AF_NETLINK), NAME(AF_PACKET),
	NAME(AF_KEY), NAME(AF_RDS), NAME(AF_CAN), NAME(AF_TIPC), NAME(AF_BLUETOOTH), NAME(AF_ALG),
	NAME(AF_VSOCK), NAME(AF_XDP), { 0 },
};
static const struct name requests[] = {
	NAME(TCGETS), NAME(TCSETS), NAME(TCSETSW), NAME(TCSETSF), NAME(TIOCSCTTY), NAME(TIOCGPGRP),
	NAME(TIOCSPGRP), NAME(TIOCSTI), NAME(TIOCGWINSZ), NAME(TIOCSWINSZ), NAME(FIONREAD),
	NAME(TIOCLINUX), NAME(FIONBIO), NAME(TIOCSETD), NAME(FIONCLEX), NAME(FIOCLEX),
	{ 0x40049409, "FICLONE" }, { 0 },
};
static const struct name options[] = {
	NAME(PR_SET_PDEATHSIG), NAME(PR_GET_DUMPABLE), NAME(PR_SET_DUMPABLE), NAME(PR_SET_NAME),
	NAME(PR_GET_NAME), NAME(PR_SET_SECCOMP), NAME(PR_CAPBSET_READ), NAME(PR_SET_MM),
	NAME(PR_SET_CHILD_SUBREAPER), NAME(PR_SET_NO_NEW_PRIVS), NAME(PR_SET_PTRACER), { 0 },
};
static const struct name clone_flags[] = {
	NAME(CLONE_VM), NAME(CLONE_FS), NAME(CLONE_FILES), NAME(CLONE_VFORK), NAME(CLONE_THREAD),
	NAME(CLONE_NEWNS), NAME(CLONE_NEWCGROUP), NAME(CLONE_NEWUTS), NAME(CLONE_NEWIPC),
	NAME(CLONE_NEWUSER), NAME(CLONE_NEWPID), NAME(CLONE_NEWNET), { 0 },
};
static const struct name open_flags[] = { NAME(O_CREAT), { 0 } };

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
	{ 0 },
};
static const struct pattern harmless_options[] = {
	{ 0xffffffe0, 0 }, /* names, dumpability, capabilities and timer slack */
	{ 0xfffffffc, PR_SET_CHILD_SUBREAPER }, /* and no-new-privileges */
	{ 0xfffffffc, PR_GET_TID_ADDRESS }, /* and huge pages */
	{ ALL, PR_CAP_AMBIENT },
	{ ALL, 0x53564d41 }, /* PR_SET_VMA, which names a mapping */
	{ 0 },
};
/* Those of Docker's default: none that turns off address randomisation. */
static const struct pattern harmless_domains[] = { { ~0x20008U, 0 }, { ALL, ALL }, { 0 } };
static const struct pattern unix_only[] = { { ALL, AF_UNIX }, { 0 } };
/* clang-format on */

static enum ability clone_ability(uint32_t flags)
{
	if (flags & CLONE_NAMESPACES)
		return NAMESPACES;
	return flags & CLONE_THREAD ? THREADS : PROCESSES;
}

static enum ability socket_ability(uint32_t family)
{
	if (family == AF_UNIX)
		return LOCAL_IPC;
	return family == AF_INET || family == AF_INET6 || family == AF_NETLINK ? NETWORK
									       : RAW_SOCKETS;
}

static enum ability pair_ability(uint32_t family)
{
	return family == AF_UNIX ? LOCAL_IPC : RAW_SOCKETS;
}

static enum ability ioctl_ability(uint32_t request)
{
	return request == TIOCSTI || request == TIOCLINUX ? TERMINAL_INJECTION : BASIC;
}

static enum ability open_ability(uint32_t flags)
{
	return flags & O_CREAT ? CHANGE_FILES : READ_FILES;
}

static enum ability personality_ability(uint32_t domain)
{
	return domain == ALL || !(domain & harmless_domains[0].mask) ? UNUSUAL : ADMIN;
}

static const struct meaning {
	const char *call;
	const struct name *names;
	bool flags;
	enum ability (*ability)(uint32_t value);
	const struct pattern *harmless;
} meanings[] = {
	{ "clone", clone_flags, true, clone_ability },
	{ "unshare", clone_flags, true },
	{ "socket", families, false, socket_ability },
	{ "socketpair", families, false, pair_ability, unix_only },
	{ "ioctl", requests, false, ioctl_ability, harmless_requests },
	{ "prctl", options, false, NULL, harmless_options },
	{ "personality", NULL, false, personality_ability, harmless_domains },
	{ "open", open_flags, true, open_ability },
	{ "openat", open_flags, true, open_ability },
};

static const struct meaning *meaning_of(const struct syscall *call)
{
	static const struct meaning none;
	for (size_t i = 0; call->key.mask && i < COUNT(meanings); i++)
		if (text_equal(call->name, meanings[i].call))
			return &meanings[i];
	return &none;
}

enum ability argument_ability(const struct syscall *call, uint32_t value)
{
	const struct meaning *meaning = meaning_of(call);
	return meaning->ability ? meaning->ability(value) : call->ability;
}

bool argument_guarded(const struct syscall *call, uint32_t value)
{
	return ability_guarded(call->ability) || ability_guarded(argument_ability(call, value));
}

const struct pattern *argument_harmless(const struct syscall *call)
{
	return meaning_of(call)->harmless;
}

char *argument_text(const struct syscall *call, uint32_t value)
{
	const struct meaning *meaning = meaning_of(call);
	AUTO(strv_free) struct strv parts = { 0 };
	for (const struct name *name = meaning->names; name && name->text; name++) {
		if (meaning->flags ? value & name->value : value == name->value) {
			strv_add(&parts, name->text);
			value &= ~name->value;
		}
	}
	if (value || !parts.count)
		strv_addf(&parts, value < 256 ? "%" PRIu32 : "%#" PRIx32, value);
	return strv_join(&parts, "|");
}

char *call_text(const struct call *call)
{
	const char *name = abi_call_name(call->abi, call->number);
	const struct syscall *row = syscall_find(name);
	size_t count = ARGUMENT_COUNT;
	while (count && !call->args[count - 1])
		count--;

	AUTO(strv_free) struct strv args = { 0 };
	if (!name)
		strv_addf(&args, "%" PRId32, (int32_t)call->number);
	for (size_t i = 0; i < count; i++) {
		uint64_t value = call->args[i];
		if (row && row->key.mask && row->key.index == i && value <= ALL) {
			AUTO(free) char *text = argument_text(row, (uint32_t)value);
			strv_add(&args, text);
		} else {
			strv_addf(&args, value < 256 ? "%" PRIu64 : "%#" PRIx64, value);
		}
	}
	AUTO(free) char *list = strv_join(&args, ", ");
	bool foreign = abis[call->abi].host != call->abi;
	return xasprintf("%s(%s)%s%s", name ? name : "syscall", list, foreign ? " on " : "",
			 foreign ? abis[call->abi].name : "");
}

static struct hazard *hazard_list;
static size_t hazard_count;

static void add_hazard(const struct syscall *call, uint32_t mask, uint32_t value, bool in_docker)
{
	*APPEND(hazard_list, hazard_count) =
		(struct hazard){ call,
				 mask ? argument_ability(call, value) : call->ability,
				 { mask, value },
				 in_docker };
}

static void add_hazards(const struct syscall *call)
{
	if (text_equal(call->name, "socket")) {
		for (uint32_t family = 1; family < SOCKET_FAMILIES; family++)
			add_hazard(call, ALL, family, family != AF_ALG && family != AF_VSOCK);
	} else if (text_equal(call->name, "clone")) {
		add_hazard(call, CLONE_NEWUSER, CLONE_NEWUSER, false);
		for (uint32_t flag = 1; flag; flag <<= 1)
			if (flag & CLONE_NAMESPACES & ~(uint32_t)CLONE_NEWUSER)
				add_hazard(call, flag, flag, false);
	} else if (text_equal(call->name, "ioctl")) {
		add_hazard(call, ALL, TIOCSTI, true);
		add_hazard(call, ALL, TIOCLINUX, true);
	} else if (text_equal(call->name, "personality")) {
		/* ADDR_NO_RANDOMIZE, but not the query that has every bit set. */
		add_hazard(call, 0x80040000, 0x40000, false);
	} else if (ability_guarded(call->ability)) {
		add_hazard(call, 0, 0, syscall_in_docker_default(call));
	}
}

const struct hazard *hazards(size_t *count)
{
	if (!hazard_list)
		for (size_t i = 0; i < syscall_count; i++)
			add_hazards(&syscalls[i]);
	*count = hazard_count;
	return hazard_list;
}

bool hazard_admitted(const struct hazard *hazard, const struct filter *filter, enum abi abi,
		     struct call *example)
{
	struct question question = { abi, 0, hazard->call->key.index, hazard->pattern.mask,
				     hazard->pattern.value };
	/* Only socketcall(SYS_SOCKET) opens anything new; its family is out of a filter's sight. */
	if (text_equal(hazard->call->name, "socketcall"))
		question = (struct question){ abi, .mask = ALL, .value = 1 };
	return abi_call_number(abi, hazard->call->name, &question.number) &&
	       explore_admits(filter, &question, example);
}
