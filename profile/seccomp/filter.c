#include "profile/seccomp/filter.h"

#include "base/alloc.h"
#include "base/child.h"
#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

/* libseccomp takes time that grows faster than the number of conditional rules. */
#define CONDITIONAL_LIMIT 2000
/* CPU time for any profile, to which its rules add. Docker's default takes a few hundredths. */
#define COMPILE_US 1500000
/* Raised in a build that runs under an emulator, where slow must not count as hung. */
#ifndef SLOWDOWN
#define SLOWDOWN 1
#endif

typedef void context;
AUTO_POINTER(context, seccomp_release)

static void emit(struct filter *filter, struct sock_filter step)
{
	*APPEND(filter->code, filter->length) = step;
}

static uint32_t architecture_token(const char *profile_name)
{
	const char *suffix = text_after(profile_name, "SCMP_ARCH_");
	AUTO(free) char *name = xstrdup(suffix ? suffix : "");
	for (char *c = name; *c; c++)
		*c = islower((unsigned char)*c) ? '?' : (char)tolower((unsigned char)*c);
	return seccomp_arch_resolve_name(name);
}

static int add_architectures(context *compiler, const struct filter *filter, struct error *err)
{
	if (filter->abi != ABI_NATIVE && (seccomp_arch_add(compiler, abis[filter->abi].token) < 0 ||
					  seccomp_arch_remove(compiler, SCMP_ARCH_NATIVE) < 0))
		return error_set(err, -ENOTSUP, "libseccomp cannot compile for %s",
				 abis[filter->abi].name);

	STRV_EACH(name, &filter->resolved->architectures) {
		uint32_t token = architecture_token(name);
		int r = token ? seccomp_arch_add(compiler, token) : -EINVAL;
		if (r < 0 && r != -EEXIST)
			return error_set(err, -EINVAL, "architectures: \"%s\" %s", name,
					 token ? "has the other byte order" : "is unknown");
	}
	return 0;
}

static int add_rule(context *compiler, const struct rule *rule, struct error *err)
{
	struct scmp_arg_cmp tests[ARGUMENT_COUNT];
	for (size_t i = 0; i < rule->condition_count; i++) {
		const struct condition *test = &rule->conditions[i];
		tests[i] = (struct scmp_arg_cmp){ test->index, SCMP_CMP_NE + (unsigned)test->op,
						  test->value, test->value_two };
	}
	STRV_EACH(name, &rule->names) {
		/* The runtimes skip a name that their libseccomp does not know. */
		int number = seccomp_syscall_resolve_name(name);
		if (number == __NR_SCMP_ERROR)
			continue;
		int r = seccomp_rule_add_array(compiler, rule->action, number,
					       (unsigned)rule->condition_count, tests);
		if (r < 0)
			return error_set(
				err, -EINVAL, "syscalls[%zu]: the runtime cannot add %s: %s",
				rule->source, name,
				r == -EEXIST ? "an earlier rule has the same conditions and "
					       "another action"
					     : strerror(-r));
	}
	return 0;
}

static int check_runtime(const struct profile *profile, const struct filter *filter,
			 const struct engine_model *model, struct error *err)
{
	for (size_t i = 0; model->runtime == RUNTIME_CRUN && i < profile->oddity_count; i++)
		if (profile->oddities[i].kind == ODD_STRAY_ERRNO)
			return error_set(err, -EINVAL, "%s: crun refuses an errno on this action",
					 profile->oddities[i].place);
	if (profile->default_action == SECCOMP_RET_USER_NOTIF)
		return error_set(err, -EINVAL,
				 "defaultAction: runtimes refuse SCMP_ACT_NOTIFY here");

	size_t conditional = 0;
	for (size_t i = 0; i < filter->resolved->rule_count; i++) {
		const struct rule *rule = &filter->resolved->rules[i];
		conditional += rule->condition_count ? rule->names.count : 0;
		if (model->runtime != RUNTIME_RUNC)
			continue;
		if (strv_contains(&rule->names, ""))
			return error_set(err, -EINVAL, "syscalls[%zu]: runc refuses an empty name",
					 rule->source);
		if (rule->action == SECCOMP_RET_USER_NOTIF && strv_contains(&rule->names, "write"))
			return error_set(err, -EINVAL,
					 "syscalls[%zu]: runc refuses SCMP_ACT_NOTIFY on write",
					 rule->source);
	}
	if (conditional > CONDITIONAL_LIMIT)
		return error_set(err, -EFBIG, "more than the limit of %d rules with conditions",
				 CONDITIONAL_LIMIT);
	return 0;
}

/* The highest number that any rule names, even a rule that is dropped; 0 if there is none. */
static uint32_t highest_named(const struct profile *profile, const struct engine_model *model,
			      enum abi abi)
{
	int highest = 0;
	for (size_t i = 0; i < profile->rule_count; i++) {
		if (!rule_applies(&profile->rules[i], model))
			continue;
		STRV_EACH(name, &profile->rules[i].names) {
			int number = seccomp_syscall_resolve_name_arch(abis[abi].token, name);
			highest = number > highest ? number : highest;
		}
	}
	return (uint32_t)highest;
}

/* runc answers ENOSYS for calls newer than any that the profile names, so that libc falls back. */
static void emit_runc_stub(struct filter *filter, const struct profile *profile,
			   const struct engine_model *model)
{
	if (model->runtime != RUNTIME_RUNC ||
	    action_of(profile->default_action)->passage != PASSAGE_REFUSED)
		return;

	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		if (abis[abi].host != filter->abi || !profile_covers(profile, abi) ||
		    (model->old_runc &&
		     !strv_contains(&profile->architectures, abis[abi].profile_name)))
			continue;
		uint32_t highest = highest_named(profile, model, abi);
		if (!highest)
			continue;
		/* x86-64 and x32 share an audit value and differ in one bit of the number. */
		bool shared = abis[abi].audit == AUDIT_ARCH_X86_64;
		uint32_t bit = shared ? abis[ABI_X32].base : 0;
		bool set = abi == ABI_X32;
		const struct sock_filter steps[] = {
			BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
			BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, abis[abi].audit, 0, 4),
			BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
			BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bit, set ? 0 : 2, set ? 2 : 0),
			BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, highest, 0, 1),
			BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		};
		for (size_t i = 0; i < COUNT(steps); i++)
			emit(filter, steps[i]);
	}
}

static int export_rules(const struct filter *filter, int fd, struct error *err)
{
	const struct profile *profile = filter->resolved;
	/* Nothing is loaded here, so the actions that this kernel has do not matter. */
	seccomp_api_set(6);
	AUTO(seccomp_release) context *compiler = seccomp_init(profile->default_action);
	if (!compiler)
		return error_set(err, -EINVAL, "defaultAction: libseccomp refuses it");
	TRY(add_architectures(compiler, filter, err));
	for (size_t i = 0; i < profile->rule_count; i++)
		TRY(add_rule(compiler, &profile->rules[i], err));
	int r = seccomp_export_bpf(compiler, fd);
	return r < 0 ? error_set(err, -EINVAL, "libseccomp cannot compile it: %s", strerror(-r))
		     : 0;
}

/* In a child with a time limit: on some overlapping comparisons libseccomp 2.5 never returns. */
static int run_compiler(const struct filter *filter, struct buf *output, struct error *err)
{
	AUTO(fd_close) int fd = memfd_create("filter", MFD_CLOEXEC);
	pid_t pid = fd < 0 ? -1 : fork();
	if (pid < 0)
		return error_errno(err, "cannot compile the profile");
	if (pid == 0) {
		size_t rules = filter->resolved->rule_count;
		long microseconds =
			SLOWDOWN *
			(COMPILE_US + (long)(rules * rules < 4000000 ? rules * rules : 4000000));
		struct timeval limit = { microseconds / 1000000, microseconds % 1000000 };
		setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value = limit }, NULL);
		bool failed = export_rules(filter, fd, err) < 0;
		_exit(failed ? 1 + (fd_write_all(fd, err->text, strlen(err->text)) < 0) : 0);
	}
	int status = child_wait(pid);
	if (lseek(fd, 0, SEEK_SET) < 0 || fd_read_all(fd, MIB, output) < 0 || status > 1)
		return error_set(
			err, -EINVAL,
			"libseccomp hangs or crashes on it, as it would in the runtime; make the "
			"comparisons on each call exclude each other");
	return status ? error_set(err, -EINVAL, "%s", buf_text(output)) : 0;
}

static int emit_rules(struct filter *filter, struct error *err)
{
	AUTO(buf_free) struct buf bytes = {};
	TRY(run_compiler(filter, &bytes, err));
	for (size_t i = 0; i < bytes.length / sizeof(struct sock_filter); i++)
		emit(filter, ((const struct sock_filter *)bytes.data)[i]);
	if (filter->length > BPF_MAXINSNS)
		return error_set(err, -EINVAL, "compiles to %zu instructions; the kernel takes %d",
				 filter->length, BPF_MAXINSNS);
	return 0;
}

int filter_compile(const struct profile *profile, const struct engine_model *model,
		   struct filter **out, struct error *err)
{
	AUTO(filter_free) struct filter *filter = xcalloc(1, sizeof(*filter));
	filter->abi = abis[model->abi].host;
	filter->resolved = profile_resolve(profile, model);
	if (profile->unconfined) {
		emit(filter, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
	} else {
		TRY(check_runtime(profile, filter, model, err));
		emit_runc_stub(filter, profile, model);
		TRY(emit_rules(filter, err));
	}
	*out = MOVE(filter);
	return 0;
}

int filter_from_text(const char *text, const struct engine_model *model, struct filter **out,
		     struct error *err)
{
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(profile_parse(text, strlen(text), model, &profile, err));
	return filter_compile(profile, model, out, err);
}

int filter_load(const char *path, const struct engine_model *model, struct filter **out,
		struct error *err)
{
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(profile_load(path, model, &profile, err));
	int r = filter_compile(profile, model, out, err);
	return r < 0 ? error_wrap(err, r, "%s", path) : 0;
}

unsigned filter_compiler_version(void)
{
	const struct scmp_version *version = seccomp_version();
	return version->major * 10000 + version->minor * 100 + version->micro;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	profile_free(filter->resolved);
	free(filter->code);
	free(filter);
}

uint32_t filter_verdict(const struct filter *filter, const struct call *call)
{
	struct seccomp_data data = { .nr = (int)call->number, .arch = abis[call->abi].audit };
	memcpy(data.args, call->args, sizeof(data.args));
	return bpf_run(filter->code, filter->length, &data);
}

const struct rule *filter_deciding_rule(const struct filter *filter, const struct call *call)
{
	const char *name = abi_call_name(call->abi, call->number);
	uint32_t verdict = filter_verdict(filter, call);
	const struct rule *found = NULL;
	for (size_t i = 0; name && i < filter->resolved->rule_count; i++) {
		const struct rule *rule = &filter->resolved->rules[i];
		bool matches = rule->action == verdict && rule_matches(rule, name, call->args);
		if (matches && !rule->condition_count)
			return rule;
		if (matches && !found)
			found = rule;
	}
	return found;
}
