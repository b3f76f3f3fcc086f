#include "profile/syscalls/call.h"

#include "base/alloc.h"
#include "base/strv.h"
#include "profile/syscalls/argument.h"

#include <inttypes.h>

char *call_text(const struct call *call)
{
	const char *name = abi_call_name(call->abi, call->number);
	const struct syscall *row = syscall_find(name);
	size_t count = ARGUMENT_COUNT;
	while (count && !call->args[count - 1])
		count--;

	AUTO(strv_free) struct strv args = {};
	if (!name)
		strv_addf(&args, "%" PRId32, (int32_t)call->number);
	for (size_t i = 0; i < count; i++) {
		uint64_t value = call->args[i];
		if (argument_of(row)->mask && argument_of(row)->index == i && value <= UINT32_MAX) {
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
