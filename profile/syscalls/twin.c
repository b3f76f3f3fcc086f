/* The calls through which a 32-bit program does what a 64-bit one does by another name. */
#include "base/text.h"
#include "profile/syscalls/syscall.h"

bool syscall_is_twin(const struct syscall *twin, const struct syscall *call)
{
	static const char *const renamed[][2] = {
		{ "_llseek", "lseek" },
		{ "_newselect", "select" },
		{ "arm_fadvise64_64", "fadvise64" },
		{ "arm_sync_file_range", "sync_file_range" },
		{ "fstatat64", "newfstatat" },

		{ "recv", "recvfrom" },
		{ "send", "sendto" },
		{ "stime", "settimeofday" },
		{ "ugetrlimit", "getrlimit" },
		{ "umount", "umount2" },
		{ "waitpid", "wait4" },
	};
	if (text_equal(twin->name, "socketcall"))
		return call->ability == LOCAL_IPC || call->ability == NETWORK;
	if (text_equal(twin->name, "ipc"))
		return call->ability == SYSV_IPC;
	for (size_t i = 0; i < COUNT(renamed); i++)
		if (text_equal(twin->name, renamed[i][0]))
			return text_equal(call->name, renamed[i][1]);
	const char *suffix = text_after(twin->name, call->name);
	return suffix && texts_contain(TEXTS("32", "64", "_64", "_time64"), suffix) &&
	       !syscall_on(twin, ABI_X86_64);
}
