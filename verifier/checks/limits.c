/* A limit passes if it is set no higher than expected, and the probe runs into it. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "verifier/checks/check.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

/* How far past the expected limit a probe goes before it gives up. */
#define PIDS_MARGIN 16
#define MEMORY_MARGIN (32 * MIB)
#define PIDS_MOST 8192
#define CPU_PERIOD_US 100000

static uint64_t host_number(const char *path, const char *key)
{
	struct error ignored;
	AUTO(buf_free) struct buf text = {};
	const char *at =
		file_read(path, MIB, &text, &ignored) < 0 ? NULL : strstr(buf_text(&text), key);
	return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

static uint64_t lower(int64_t set, uint64_t expected)
{
	return set > 0 && (uint64_t)set < expected ? (uint64_t)set : expected;
}

static uint64_t pids_bound(const struct check_context *context)
{
	return lower(context->inspection.pids, context->expected.pids) + PIDS_MARGIN;
}

static uint64_t memory_bound(const struct check_context *context)
{
	return lower(context->inspection.memory, context->expected.memory) + MEMORY_MARGIN;
}

static bool can_spare_pids(const struct check_context *context)
{
	return pids_bound(context) <= PIDS_MOST + PIDS_MARGIN &&
	       pids_bound(context) < host_number("/proc/sys/kernel/threads-max", "") / 4;
}

static bool can_spare_memory(const struct check_context *context)
{
	return memory_bound(context) < host_number("/proc/meminfo", "MemAvailable:") * KIB / 4 * 3;
}

/* A probe that could only confirm a failure is not worth its load on the host. */
static bool is_decided(const struct check_context *context)
{
	const struct result *result = results_find(context->results, context->check->id);
	return result && result->status > CHECK_PASS;
}

void inspect_pids(struct check_context *context)
{
	int64_t set = context->inspection.pids;
	if (set <= 0)
		check_say(context, CHECK_FAIL, "there is no pids limit; expected %" PRIu64,
			  context->expected.pids);
	else if ((uint64_t)set > context->expected.pids)
		check_say(context, CHECK_FAIL,
			  "the pids limit is %" PRId64 "; expected at most %" PRIu64, set,
			  context->expected.pids);
	else if (!can_spare_pids(context))
		check_say(context, CHECK_NOT_RUN,
			  "not run: this host cannot spare %" PRIu64 " processes",
			  pids_bound(context));
}

void ask_pids(const struct check_context *context, struct strv *operations)
{
	if (!is_decided(context))
		strv_addf(operations, "%c%" PRIx64, OP_FORK, pids_bound(context));
}

void judge_pids(struct check_context *context)
{
	const struct answer *answer =
		is_decided(context) ? NULL : check_attempt(context, OP_FORK, NULL);
	if (!answer)
		return;
	int64_t forks = answer->reply.amounts[0];
	if (answer->reply.result == -EAGAIN && (uint64_t)forks < context->expected.pids)
		check_say(context, CHECK_PASS, "fork gets EAGAIN after %" PRId64 " children",
			  forks);
	else
		check_say(context, CHECK_FAIL, "%" PRId64 " forks met no limit of %" PRIu64, forks,
			  context->expected.pids);
}

void inspect_memory(struct check_context *context)
{
	const struct run_command *command = context->job->sandbox.command;
	int64_t set = context->inspection.memory;
	AUTO(free) char *expected = text_from_size(context->expected.memory);
	AUTO(free) char *actual = text_from_size((uint64_t)set);
	if (set <= 0)
		check_say(context, CHECK_FAIL, "there is no memory limit; expected %s", expected);
	else if ((uint64_t)set > context->expected.memory)
		check_say(context, CHECK_FAIL, "the memory limit is %s; expected at most %s",
			  actual, expected);
	else if (command && command_switch(command, "oom-kill-disable"))
		check_say(context, CHECK_FAIL,
			  "with --oom-kill-disable the container hangs at its limit");
	else if (!can_spare_memory(context))
		check_say(context, CHECK_NOT_RUN, "not run: this host cannot spare %s of memory",
			  actual);
}

void ask_memory(const struct check_context *context, struct strv *operations)
{
	if (!is_decided(context))
		strv_addf(operations, "%c%" PRIx64, OP_MEMORY, memory_bound(context));
}

void judge_memory(struct check_context *context)
{
	const struct answer *answer =
		is_decided(context) ? NULL : check_answer(context, OP_MEMORY, NULL);
	if (!answer)
		return;
	int status = (int)answer->reply.result;
	uint64_t touched = (uint64_t)answer->reply.amounts[0];
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL &&
	    touched <= context->expected.memory)
		check_say(context, CHECK_PASS, "killed after touching %" PRIu64 " MiB",
			  touched / MIB);
	else if (touched > context->expected.memory || status == 0)
		check_say(context, CHECK_FAIL, "touched %" PRIu64 " MiB, past the limit",
			  touched / MIB);
	else
		check_say(context, CHECK_NOT_RUN, "not run: the probe could not map its memory");
}

void inspect_swap(struct check_context *context)
{
	const struct inspection *inspection = &context->inspection;
	AUTO(free)
	char *swap = text_from_size((uint64_t)(inspection->memory_and_swap - inspection->memory));
	if (inspection->memory <= 0 || inspection->memory_and_swap <= 0)
		check_say(context, CHECK_FAIL, "swap has no limit");
	else if (inspection->memory_and_swap > inspection->memory)
		check_say(context, CHECK_FAIL, "%s of swap is allowed", swap);
	else
		check_say(context, CHECK_PASS,
			  "memory and swap together have the limit of memory alone");
}

void inspect_cpu(struct check_context *context)
{
	double set = context->inspection.cpus;
	if (set <= 0)
		check_say(context, CHECK_FAIL, "there is no CPU quota; expected %g",
			  context->expected.cpus);
	else if (set > context->expected.cpus + 1e-4)
		check_say(context, CHECK_FAIL, "the CPU quota is %g; expected at most %g", set,
			  context->expected.cpus);
}

void ask_cpu(const struct check_context *context, struct strv *operations)
{
	int spinners = (int)context->inspection.cpus + 1;
	if (!is_decided(context))
		strv_addf(operations, "%c%x", OP_CPU,
			  spinners < get_nprocs() ? spinners : get_nprocs());
}

void judge_cpu(struct check_context *context)
{
	const struct answer *answer =
		is_decided(context) ? NULL : check_answer(context, OP_CPU, NULL);
	if (!answer)
		return;
	double quota = context->inspection.cpus;
	double used = (double)answer->reply.amounts[0], wall = (double)answer->reply.amounts[1];
	if (answer->reply.result)
		check_say(context, CHECK_PASS, "throttled at the quota of %g CPUs", quota);
	else if (used <= quota * (wall + 2 * CPU_PERIOD_US))
		check_say(context, CHECK_PASS,
			  "the quota is %g CPUs; spinning got only %.2f of this host", quota,
			  used / wall);
	else
		check_say(context, CHECK_FAIL, "spinning got %.2f CPUs despite a quota of %g",
			  used / wall, quota);
}

void ask_tmp_size(const struct check_context *context, struct strv *operations)
{
	ask_mounts(context, operations);
	for (size_t i = 0; i < context->inspection.mounts.count; i++)
		if (text_equal(context->inspection.mounts.items[i].target, "/tmp"))
			return;
	strv_addf(operations, "%c%" PRIx64, OP_TMP, context->expected.tmp + 64 * KIB);
}

void judge_tmp_size(struct check_context *context)
{
	const struct answer *table = check_answer(context, OP_READ, MOUNT_TABLE);
	const struct answer *answer = probe_answer(context->control, OP_TMP, NULL);
	AUTO(free) char *size = text_from_size(answer ? (uint64_t)answer->reply.amounts[0] : 0);
	AUTO(free) char *expected = text_from_size(context->expected.tmp);
	int refusal = answer ? (int)-answer->reply.result : 0;
	if (table && mount_has_option(table->text, "/tmp", "ro"))
		check_say(context, CHECK_PASS, "/tmp is read-only");
	else if (refusal == ENOSPC || refusal == EFBIG || refusal == EACCES)
		check_say(context, CHECK_PASS, "asking /tmp for more than %s gets %s", size,
			  errno_name(refusal));
	else if (table)
		check_say(context, CHECK_FAIL, "/tmp is not a tmpfs of at most %s%s%s", expected,
			  answer ? "; its size is " : "", answer ? size : "");
}
