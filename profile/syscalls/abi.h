/* The calling conventions through which a process can enter the kernel. */
#pragma once

#include "base/macros.h"

enum abi {
	ABI_X86_64,
	ABI_I386,
	ABI_X32,
	ABI_AARCH64,
	ABI_ARM,
	ABI_COUNT
};

#if defined(__x86_64__)
#define ABI_NATIVE ABI_X86_64
#elif defined(__aarch64__)
#define ABI_NATIVE ABI_AARCH64
#else
#error "snug supports x86-64 and aarch64"
#endif

/* Every call that snug knows has a number below this, counted from its ABI's base. */
#define ABI_NUMBERS 560

struct abi_info {
	const char *name; /* as uname and audit tools write it */
	const char *go_name; /* in image platforms and in a rule's includes */
	const char *profile_name; /* SCMP_ARCH_... */
	uint32_t audit; /* seccomp_data.arch */
	uint32_t token; /* libseccomp's */
	uint32_t base; /* added to each call's number */
	enum abi host; /* the 64-bit ABI of the machines that have this one */
};

extern const struct abi_info abis[ABI_COUNT];

/* Accepts any of an ABI's three names. */
bool abi_find(const char *name, enum abi *out);

/* The ABI of a call as seccomp sees it. */
bool abi_of_call(uint32_t audit, uint32_t number, enum abi *out);

/* NULL for a number that names no call. */
const char *abi_call_name(enum abi abi, uint32_t number);

/* False if this ABI has no such call. */
bool abi_call_number(enum abi abi, const char *name, uint32_t *out);
