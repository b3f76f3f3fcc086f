#include "profile/syscalls/syscall.h"

#include "base/alloc.h"
#include "base/text.h"

#include <seccomp.h>

static int compare(const void *name, const void *row)
{
	return strcmp(name, ((const struct syscall *)row)->name);
}

const struct syscall *syscall_find(const char *name)
{
	return name ? bsearch(name, syscalls, syscall_count, sizeof(*syscalls), compare) : NULL;
}

int syscall_lookup(const char *name, const struct syscall **out, struct error *err)
{
	const struct syscall *call = syscall_find(name);
	if (call) {
		*out = call;
		return 0;
	}
	AUTO(strv_free) struct strv names = {};
	for (size_t i = 0; i < syscall_count; i++)
		strv_add(&names, syscalls[i].name);
	AUTO(free) char *hint = text_suggest(name, &names);
	return error_set(err, -EINVAL, "unknown syscall \"%s\"%s", name, hint);
}

bool syscall_exists(const char *name)
{
	/* Calls of other architectures that an older libseccomp has not heard of. */
	return syscall_find(name) || seccomp_syscall_resolve_name(name) != __NR_SCMP_ERROR ||
	       text_after(name, "riscv_") || text_after(name, "atomic_");
}

bool syscall_on(const struct syscall *call, enum abi abi)
{
	uint32_t number;
	return abi_call_number(abi, call->name, &number);
}

int syscall_denial(const struct syscall *call)
{
	if (call->traits & SAY_ENOTSUP)
		return ENOTSUP;
	return call->traits & SAY_ENOSYS ? ENOSYS : EPERM;
}

bool syscall_in_docker_default(const struct syscall *call)
{
	return !ability_guarded(call->ability) || (call->traits & IN_DOCKER);
}
