/* The tracer's readers, aimed at this very process. Only the registers are made up. */
#include "tests/fuzz/workload.h"

#include "base/alloc.h"
#include "base/file.h"
#include "tracer/guest/module_file.h"
#include "tracer/guest/stack.h"
#include "tracer/wire.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The seeds are linked here, so that their stacks hold return addresses. */
#define BASE UINT64_C(0x10000000)

/* The input's last bytes: where these point, as offsets. */
static struct {
	uint16_t code, stack, frame;
} places;

bool __wrap_registers_get(pid_t tid, struct user_regs_struct *out);
bool __wrap_registers_get(pid_t tid, struct user_regs_struct *out)
{
	(void)tid;
#if defined(__x86_64__)
	*out = (struct user_regs_struct){ .rip = BASE + places.code,
					  .rsp = BASE + places.stack,
					  .rbp = BASE + places.frame };
#else
	*out = (struct user_regs_struct){ .pc = BASE + places.code,
					  .sp = BASE + places.stack,
					  .regs[29] = BASE + places.frame };
#endif
	return true;
}

void fuzz_workload(const char *text, size_t length)
{
	if (length < sizeof(places))
		return;
	memcpy(&places, text + length - sizeof(places), sizeof(places));
	char path[] = "/var/tmp/fuzzed-XXXXXX";
	AUTO(fd_close) int fd = mkstemp(path);
	int r = fd_write_all(fd, text, length);
	void *code = mmap((void *)BASE, length, PROT_READ | PROT_EXEC,
			  MAP_PRIVATE | MAP_FIXED_NOREPLACE, fd, 0);
	assert(r == 0 && code == (void *)BASE);

	AUTO(buf_free) struct buf described = {};
	stack_forget();
	stack_describe(getpid(), BASE + places.code, &described);
	assert(described.length < WIRE_TEXT_LIMIT && !described.data[described.length - 1]);
	stack_is_nscd(getpid(), BASE + places.code, true);
	uint64_t function, record;
	module_find_frame(&(struct module){ path }, BASE + places.code, &function, &record);
	stack_forget();
	munmap(code, length);
	unlink(path);
}
