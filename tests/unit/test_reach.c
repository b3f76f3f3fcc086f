/* The outlines of real machine code: this very program's, and its C library's. */
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "profile/policy.h"
#include "profile/reach/outline.h"
#include "tests/unit/support.h"

#define APART __attribute__((noinline, used, no_sanitize("address", "undefined")))

struct found {
	bool calls[ABI_NUMBERS];
	bool unbounded;
};

static APART long wrapper(int first, long number)
{
	return syscall(number, first) + 1;
}

static APART long through_a_wrapper(int first)
{
	return wrapper(first, SYS_tee) + wrapper(first, SYS_vmsplice);
}

static APART long one_of_two(int choice)
{
	return syscall(choice ? SYS_mq_unlink : SYS_shmdt, 0) + 1;
}

static APART long any_number(const char *text)
{
	return syscall(strtol(text, NULL, 0)) + 1;
}

#ifdef __x86_64__
/* As in Rust's library: one register holds `syscall` in a switch, and another function in the next.
 */
__asm__(".pushsection .text\n"
	".type two_switches, @function\n"
	"two_switches:\n"
	"	.cfi_startproc\n"
	"	test %edi, %edi; jz 2f\n"
	"	mov getppid@GOTPCREL(%rip), %r12\n"
	"	lea 8f(%rip), %rcx; movslq (%rcx,%rsi,4), %rax; add %rcx, %rax; jmp *%rax\n"
	"1:	mov (%rdx), %edi; call *%r12; ret\n"
	"2:	mov syscall@GOTPCREL(%rip), %r12\n"
	"	lea 9f(%rip), %rcx; movslq (%rcx,%rsi,4), %rax; add %rcx, %rax; jmp *%rax\n"
	"3:	mov $276, %edi; call *%r12; ret\n"
	"	.cfi_endproc\n"
	".size two_switches, . - two_switches\n"
	".section .rodata; .balign 4\n"
	"8:	.long 1b - 8b\n"
	"9:	.long 3b - 9b\n"
	".popsection");
#endif

static struct outline outline_of(const void *inside, struct buf *block)
{
	struct error err;
	Dl_info info;
	AUTO(buf_free) struct buf content = {};
	assert_true(dladdr(inside, &info));
	assert_ok(file_read(info.dli_fname, GIB, &content, &err));
	outline_make(&content, block);
	struct outline outline;
	assert_true(outline_open(block, &outline));
	assert_string_equal(outline.texts + outline.head->problem, "");
	return outline;
}

static void visit(const struct outline *outline, uint32_t node, bool *seen, struct found *found)
{
	if (seen[node])
		return;
	seen[node] = true;
	OUTLINE_EACH(edge, outline, node)
	{
		if (edge->kind == EDGE_NODE)
			visit(outline, edge->value, seen, found);
		if (edge->kind == EDGE_CALL)
			found->calls[edge->number] = true;
		found->unbounded |= edge->kind == EDGE_UNBOUNDED;
	}
}

/* What the functions with this name, or with NULL all of them, lead to within their file. */
static struct found from(const struct outline *outline, const char *name)
{
	struct found found = {};
	AUTO(free) bool *seen = xcalloc(outline->head->node_count, sizeof(*seen));
	for (uint32_t i = 0; i < outline->head->node_count; i++)
		if (!name || text_equal(outline->texts + outline->nodes[i].name, name))
			visit(outline, i, seen, &found);
	for (uint32_t i = 0; i < outline->head->export_count; i++)
		if (text_equal(outline->texts + outline->exports[i].name, name))
			visit(outline, outline->exports[i].node, seen, &found);
	return found;
}

TEST(a_number_belongs_to_the_function_that_chooses_it)
{
	AUTO(buf_free) struct buf block = {};
	struct outline own = outline_of((const void *)outline_of, &block);
	struct found both = from(&own, "through_a_wrapper"), either = from(&own, "one_of_two");
	assert_true(both.calls[SYS_tee] && both.calls[SYS_vmsplice] && !both.calls[SYS_shmdt]);
	assert_true(either.calls[SYS_mq_unlink] && either.calls[SYS_shmdt]);
	assert_false(both.unbounded || either.unbounded || from(&own, "wrapper").calls[SYS_tee]);
	assert_true(from(&own, "any_number").unbounded);
#ifdef __x86_64__
	struct found switched = from(&own, "two_switches");
	assert_true(switched.calls[SYS_tee] && !switched.unbounded);
#endif
}

TEST(each_wrapper_of_libc_reaches_its_call_and_none_is_unbounded)
{
	AUTO(buf_free) struct buf block = {};
	struct outline libc = outline_of(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &block);
	TEXTS_EACH(name,
		   TEXTS("read", "openat", "mkdirat", "flock", "fsync", "sendfile", "setresuid",
			 "epoll_ctl", "shmget", "mq_open", "mount", "clone", "execve", "brk",
			 "inotify_init1", "timer_create", "wait4", "getrandom", "ioctl")) {
		uint32_t number;
		assert_true(abi_call_number(ABI_NATIVE, name, &number));
		if (!from(&libc, name).calls[number])
			fail_msg("%s", name);
	}
	assert_true(from(&libc, "pthread_create").calls[SYS_clone]);
	assert_true(from(&libc, "pthread_create").calls[SYS_exit]);
	assert_false(from(&libc, "flock").calls[SYS_mount] || from(&libc, NULL).unbounded);
	for (uint32_t i = 0; i < libc.head->export_count; i++)
		assert_true(libc.exports[i].takes_number ==
			    text_equal(libc.texts + libc.exports[i].name, "syscall"));
}

TEST(a_changed_block_is_refused)
{
	AUTO(buf_free) struct buf block = {};
	struct outline outline = outline_of((const void *)outline_of, &block);
	for (uint64_t round = 0, seed = 5; round < 200; round++) {
		size_t at = random_below(&seed, round % 2 ? sizeof(*outline.head) : block.length);
		uint8_t change = (uint8_t)(1 + random_below(&seed, 127));
		((uint8_t *)block.data)[at] ^= change;
		assert_false(outline_open(&block, &outline));
		((uint8_t *)block.data)[at] ^= change;
	}
	assert_true(outline_open(&block, &outline));
}

static void add_random_calls(uint64_t *seed, size_t count, struct usage *usage)
{
	while (count--) {
		struct sighting call = { { ABI_NATIVE }, .verdict = SECCOMP_RET_ALLOW };
		if (!abi_call_number(ABI_NATIVE, syscalls[random_below(seed, syscall_count)].name,
				     &call.call.number))
			continue;
		sighting_identify(&call);
		usage_add(usage, &call);
	}
}

static bool has(const struct policy *policy, const struct syscall *call)
{
	return policy->origins[syscall_row(call)] != ORIGIN_NONE;
}

TEST(reach_grants_all_its_unguarded_calls_and_losing_its_bound_takes_none_away)
{
	for (uint64_t round = 0, seed = 11; round < 90; round++) {
		AUTO(usage_free) struct usage usage = {};
		AUTO(reach_free) struct reach reach = {};
		add_random_calls(&seed, 5, &usage);
		add_random_calls(&seed, 150, &reach.calls);
		struct policy_input input = { ABI_NATIVE, .usage = &usage, .reach = &reach,
					      .breadth = (enum breadth)(round % 3) };
		AUTO(policy_free) struct policy bounded = {}, unbounded = {};
		policy_add(&bounded, &input);
		reach_add_cause(&reach, "a cause");
		policy_add(&unbounded, &input);

		for (const struct syscall *call = syscalls; call < syscalls + syscall_count;
		     call++) {
			bool guarded = ability_guarded(call->ability);
			assert_false(guarded && has(&unbounded, call));
			assert_true(has(&unbounded, call) || !has(&bounded, call));
			if (!guarded && input.breadth != BREADTH_SHOWN &&
			    call->ability != UNUSUAL && !abilities[call->ability].rare)
				assert_true(has(&unbounded, call));
			if (!guarded && input.breadth != BREADTH_SHOWN &&
			    usage_find_call(&reach.calls, call))
				assert_true(has(&bounded, call));
		}
		assert_false(unbounded.powers &
			     ~(abilities_unguarded(false) & ~ABILITY_BIT(LOCAL_IPC)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_number_belongs_to_the_function_that_chooses_it),
		cmocka_unit_test(each_wrapper_of_libc_reaches_its_call_and_none_is_unbounded),
		cmocka_unit_test(a_changed_block_is_refused),
		cmocka_unit_test(
			reach_grants_all_its_unguarded_calls_and_losing_its_bound_takes_none_away),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
