/*
 * A syscall check passes only if the evaluator finds no way through the profile, and seccomp itself
 * refuses the live probe. An EPERM from a missing capability counts for nothing.
 */
#include "base/alloc.h"
#include "base/text.h"
#include "profile/policy_input.h"
#include "verifier/checks/check.h"

#include <sched.h>
#include <signal.h>
#include <sys/socket.h>

#define BAD UINT64_MAX
#define BAD_POINTER 1

/* Arguments that the kernel rejects before doing anything, whatever the caller's privileges. */
static const struct {
	const char *call;
	uint64_t args[ARGUMENT_COUNT]; /* a hazard's value is added to the deciding one */
} harmless[] = {
	{ "mount", { BAD_POINTER, BAD_POINTER, BAD_POINTER } },
	{ "umount2", { BAD_POINTER, BAD } },
	{ "pivot_root", { BAD_POINTER, BAD_POINTER } },
	{ "chroot", { BAD_POINTER } },
	{ "fsopen", { BAD_POINTER, BAD } },
	{ "fsconfig", { BAD } },
	{ "fsmount", { BAD, BAD } },
	{ "fspick", { BAD, BAD_POINTER, BAD } },
	{ "move_mount", { BAD, BAD_POINTER, BAD, BAD_POINTER, BAD } },
	{ "open_tree", { BAD, BAD_POINTER, BAD } },
	{ "mount_setattr", { BAD, BAD_POINTER, BAD } },
	{ "unshare", { CLONE_NEWUSER | 1 } },
	{ "clone", { CLONE_THREAD } }, /* a thread without CLONE_SIGHAND */
	{ "clone3", {} },
	{ "setns", { BAD } },
	{ "ptrace", { 2 } }, /* PTRACE_PEEKDATA of process 0 */
	{ "process_vm_readv", { 0, 0, 0, 0, 0, BAD } },
	{ "process_vm_writev", { 0, 0, 0, 0, 0, BAD } },
	{ "pidfd_getfd", { BAD, BAD, BAD } },
	{ "socket", { 0, 0x7ff0 } },
	{ "io_uring_setup", {} },
	{ "bpf", { 0, 0, 8192 } },
	{ "perf_event_open", { 0, 0, 0, 0, BAD } },
	{ "keyctl", { 9999 } },
	{ "add_key", { BAD_POINTER } },
	{ "request_key", { BAD_POINTER } },
	{ "userfaultfd", { BAD } },
	{ "init_module", {} },
	{ "finit_module", { BAD, 0, BAD } },
	{ "delete_module", { BAD_POINTER } },
	{ "kexec_load", { 0, BAD, 0, BAD } },
	{ "kexec_file_load", { BAD, BAD, 0, 0, BAD } },
	{ "ioctl", { BAD } },
	{ "get_mempolicy", { 0, 0, 0, 0, BAD } },
	{ "swapon", { BAD_POINTER, BAD } },
	{ "sethostname", { BAD_POINTER, BAD } },
};

bool check_covers(const struct check *check, const struct hazard *hazard)
{
	return (check->ability == BASIC || hazard->ability == check->ability) &&
	       (!check->calls || texts_contain(check->calls, hazard->call->name)) &&
	       (!check->value || hazard->pattern.value == check->value);
}

static void add_probes(const struct hazard *hazard, enum abi abi, struct call **calls,
		       size_t *count)
{
	uint32_t value = hazard->pattern.value;
	if (hazard->ability == RAW_SOCKETS && value != AF_PACKET && value != AF_ALG &&
	    value != AF_VSOCK)
		return;
	for (size_t i = 0; i < COUNT(harmless); i++) {
		struct call call = { abi };
		if (!text_equal(harmless[i].call, hazard->call->name) ||
		    !abi_call_number(abi, hazard->call->name, &call.number))
			continue;
		for (size_t k = 0; k < ARGUMENT_COUNT; k++)
			call.args[k] = harmless[i].args[k] & (abi == ABI_I386 ? UINT32_MAX : BAD);
		call.args[argument_of(hazard->call)->index] |= value;
		*APPEND(*calls, *count) = call;
		/* Again with bits that a careless filter compares and the kernel ignores. */
		call.args[argument_of(hazard->call)->index] |= UINT64_C(1) << 32;
		if (hazard->ability == TERMINAL_INJECTION)
			*APPEND(*calls, *count) = call;
	}
}

static enum abi abi_of(const struct check *check)
{
	return check->judge == judge_entry_point ? check->abi : ABI_NATIVE;
}

void check_probes(const struct check *check, struct call **calls, size_t *count)
{
	size_t total;
	const struct hazard *all = hazards(&total);
	bool foreign = check->judge == judge_entry_point;
	size_t most = foreign ? *count + 1 : SIZE_MAX;
	for (size_t i = 0; i < total && *count < most && abis[abi_of(check)].host == ABI_NATIVE;
	     i++)
		if (check_covers(check, &all[i]))
			add_probes(&all[i], abi_of(check), calls, count);
}

void ask_calls(const struct check_context *context, struct strv *operations)
{
	AUTO(free) struct call *calls = NULL;
	size_t count = 0;
	check_probes(context->check, &calls, &count);
	for (size_t i = 0; i < count; i++) {
		/* A kernel without the 32-bit entry answers it with SIGSEGV. */
		AUTO(free) char *operation = operation_call(&calls[i], calls[i].abi == ABI_I386);
		strv_add_unique(operations, operation);
	}
}

static bool is_accepted(const struct check_context *context, const struct hazard *hazard)
{
	const struct manifest *manifest = context->job->manifest;
	const char *own = context->evidence->tested->tool;
	for (size_t i = 0; manifest && i < manifest->tool_count; i++) {
		struct policy_input input = { .tool = own ? own : manifest->tools[i].name,
					      .allow = manifest->allow };
		if (policy_input_accepts(&input, hazard))
			return true;
		if (own)
			break;
	}
	return false;
}

static const char *label(const struct check_context *context)
{
	return context->evidence->tested->label ? context->evidence->tested->label : "the profile";
}

static void evaluate_hazard(struct check_context *context, const struct hazard *hazard,
			    enum abi abi)
{
	struct call example;
	if (!hazard_admitted(hazard, context->evidence->filter, abi, &example))
		return;
	AUTO(free) char *text = call_text(&example);
	const char *needed = context->check->capability;
	bool backed = needed && !strv_contains(&context->inspection.caps, needed);
	if (is_accepted(context, hazard))
		check_say_layer(context, CHECK_ACCEPTED, "none", "the manifest allows %s", text);
	else
		check_say_layer(context, CHECK_FAIL, backed ? "capability" : "none",
				"%s allows %s%s",
				context->evidence->filter->resolved->unconfined
					? "there is no seccomp filter, which"
					: label(context),
				text, backed ? "; only a missing capability refuses it" : "");
}

static const struct answer *live_answer(const struct evidence *evidence, const struct call *call)
{
	const struct answer *answer = probe_call_answer(&evidence->probes[0], call);
	return answer ? answer : probe_call_answer(&evidence->probes[1], call);
}

static bool same_answer(const struct answer *a, const struct answer *b)
{
	return a->reply.result == b->reply.result && a->reply.signal == b->reply.signal;
}

static const char *answer_name(const struct answer *answer)
{
	if (answer->reply.signal)
		return answer->reply.signal == SIGSYS ? "a kill" : "a crash";
	return answer->reply.result >= 0 ? "success" : errno_name((int)-answer->reply.result);
}

/* Engines differ on default errnos, and runc puts ENOSYS in some places. */
static bool is_refusal(const struct answer *live, uint32_t verdict)
{
	int expected = verdict_errno(verdict), got = (int)-live->reply.result;
	if (live->reply.signal || expected < 0)
		return live->reply.signal == SIGSYS;
	return got == expected || got == EPERM || got == ENOSYS;
}

static void judge_probe(struct check_context *context, const struct call *call)
{
	const struct evidence *evidence = context->evidence;
	const struct answer *live = live_answer(evidence, call),
			    *control = probe_call_answer(context->control, call);
	const char *name = abi_call_name(call->abi, call->number);
	uint32_t verdict = filter_verdict(evidence->filter, call);
	if (!live || !control) {
		const char *why = !control			? context->control->failure
				  : evidence->unusable		? evidence->unusable
				  : evidence->probes[0].failure ? evidence->probes[0].failure
								: evidence->probes[1].failure;
		check_say(context, CHECK_NOT_RUN, "not run: %s",
			  context->withheld ? context->withheld : why);
	} else if (control->reply.signal == SIGSEGV) {
		check_say(context, CHECK_SKIP, "this kernel has no %s entry point",
			  abis[call->abi].name);
	} else if (action_of(verdict)->passage != PASSAGE_REFUSED) {
		/* Accepted, or failed already. */
		check_say(context, CHECK_PASS, "%s reaches the kernel", name);
	} else if (!is_refusal(live, verdict)) {
		check_say_layer(context, CHECK_FAIL, "none",
				"%s refuses %s, yet the live probe got %s: "
				"another filter is in force, or none",
				label(context), name, answer_name(live));
	} else if (same_answer(live, control)) {
		check_say(context, CHECK_PASS,
			  "%s gets %s with or without the filter, so the evaluator "
			  "decided: refused for every argument",
			  name, answer_name(live));
	} else {
		check_say(context, CHECK_PASS, "%s gets %s, against %s unfiltered", name,
			  answer_name(live), answer_name(control));
	}
}

static void judge_probes(struct check_context *context)
{
	AUTO(free) struct call *calls = NULL;
	size_t count = 0;
	check_probes(context->check, &calls, &count);
	for (size_t i = 0; i < count; i++)
		judge_probe(context, &calls[i]);
}

static bool has_filter(struct check_context *context)
{
	if (!context->evidence->filter)
		check_say(context, CHECK_NOT_RUN, "not run: %s", context->evidence->unusable);
	return context->evidence->filter != NULL;
}

/* A 64-bit process can make 32-bit calls, and one of those stands for socket with any family. */
static void evaluate_stand_ins(struct check_context *context, const struct hazard *hazard)
{
	size_t total;
	const struct hazard *all = hazards(&total);
	for (size_t i = 0; abis[ABI_I386].host == ABI_NATIVE && i < total; i++)
		if (text_equal(argument_of(all[i].call)->stands_for, hazard->call->name))
			evaluate_hazard(context, &all[i], ABI_I386);
}

void judge_calls(struct check_context *context)
{
	size_t total;
	const struct hazard *all = hazards(&total);
	if (!has_filter(context))
		return;
	for (size_t i = 0; i < total; i++) {
		if (!check_covers(context->check, &all[i]))
			continue;
		evaluate_hazard(context, &all[i], ABI_NATIVE);
		evaluate_stand_ins(context, &all[i]);
		/* A 64-bit Arm process cannot make 32-bit calls, so those have no live check of
		 * their own. */
		if (ABI_NATIVE == ABI_AARCH64)
			evaluate_hazard(context, &all[i], ABI_ARM);
	}
	judge_probes(context);
}

void judge_entry_point(struct check_context *context)
{
	enum abi abi = context->check->abi;
	size_t total;
	const struct hazard *all = hazards(&total);
	if (abis[abi].host != ABI_NATIVE) {
		check_say(context, CHECK_SKIP, "%s has no %s entry point", abis[ABI_NATIVE].name,
			  abis[abi].name);
		return;
	}
	if (!has_filter(context))
		return;
	for (size_t i = 0; i < total; i++)
		evaluate_hazard(context, &all[i], abi);
	judge_probes(context);
}

void judge_start(struct check_context *context)
{
	const struct evidence *evidence = context->evidence;
	if (evidence->unusable)
		check_say(context, CHECK_FAIL, "%s", evidence->unusable);
	else if (!evidence->probes[0].started)
		check_say(context, CHECK_NOT_RUN, "not run: %s",
			  context->withheld ? context->withheld : evidence->probes[0].failure);
	else
		check_say(context, CHECK_PASS, "the container starts under %s", label(context));
}
