#include "profile/syscalls/abi.h"

#include "base/text.h"
#include "profile/syscalls/syscall.h"

#include <seccomp.h>

#define X32_BIT 0x40000000

const struct abi_info abis[ABI_COUNT] = {
	[ABI_X86_64] = { "x86_64", "amd64", "SCMP_ARCH_X86_64", AUDIT_ARCH_X86_64, SCMP_ARCH_X86_64,
			 0, ABI_X86_64 },
	[ABI_I386] = { "i386", "x86", "SCMP_ARCH_X86", AUDIT_ARCH_I386, SCMP_ARCH_X86, 0,
		       ABI_X86_64 },
	[ABI_X32] = { "x32", "x32", "SCMP_ARCH_X32", AUDIT_ARCH_X86_64, SCMP_ARCH_X32, X32_BIT,
		      ABI_X86_64 },
	[ABI_AARCH64] = { "aarch64", "arm64", "SCMP_ARCH_AARCH64", AUDIT_ARCH_AARCH64,
			  SCMP_ARCH_AARCH64, 0, ABI_AARCH64 },
	[ABI_ARM] = { "arm", "arm", "SCMP_ARCH_ARM", AUDIT_ARCH_ARM, SCMP_ARCH_ARM, 0,
		      ABI_AARCH64 },
};

bool abi_find(const char *name, enum abi *out)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		if (text_equal(name, abis[abi].name) || text_equal(name, abis[abi].go_name) ||
		    text_equal(name, abis[abi].profile_name)) {
			*out = abi;
			return true;
		}
	}
	return false;
}

bool abi_of_call(uint32_t audit, uint32_t number, enum abi *out)
{
	bool x32 = audit == AUDIT_ARCH_X86_64 && number >> 30 == 1;
	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		if (abis[abi].audit == audit && (abi == ABI_X32) == x32) {
			*out = abi;
			return true;
		}
	}
	return false;
}

/* Calls that are newer than some libseccomp versions carry their number in the syscall table. */
static bool has_own_number(enum abi abi, const struct syscall *call)
{
	return call->number >= FIRST_SHARED_NUMBER || (call->number && abi == ABI_X86_64);
}

const char *abi_call_name(enum abi abi, uint32_t number)
{
	static const char *names[ABI_COUNT][ABI_NUMBERS];
	uint32_t index = number - abis[abi].base;
	if (index >= ABI_NUMBERS)
		return NULL;

	const char **name = &names[abi][index];
	if (!*name)
		*name = seccomp_syscall_resolve_num_arch(abis[abi].token, (int)number);
	for (size_t i = 0; !*name && i < syscall_count; i++)
		if (has_own_number(abi, &syscalls[i]) && syscalls[i].number == index)
			*name = syscalls[i].name;
	if (!*name)
		*name = "";
	return **name ? *name : NULL;
}

bool abi_call_number(enum abi abi, const char *name, uint32_t *out)
{
	int number = seccomp_syscall_resolve_name_arch(abis[abi].token, name);
	if (number >= 0) {
		*out = (uint32_t)number;
		return true;
	}

	const struct syscall *call = syscall_find(name);
	if (call && has_own_number(abi, call)) {
		*out = abis[abi].base + call->number;
		return true;
	}

	/* libseccomp hides the real numbers of the i386 calls that socketcall and ipc also offer.
	 */
	for (uint32_t i = 0; abi == ABI_I386 && number != __NR_SCMP_ERROR && i < ABI_NUMBERS; i++) {
		if (text_equal(abi_call_name(abi, i), name)) {
			*out = i;
			return true;
		}
	}
	return false;
}
