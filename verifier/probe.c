#include "verifier/probe.h"

#include "base/alloc.h"
#include "base/text.h"
#include "sandbox/batch.h"
#include "sandbox/guests.h"

#include <inttypes.h>
#include <signal.h>

#define PROBE_TIMEOUT 60
/* What the memory probe may take for each GiB on one whole CPU. */
#define SECONDS_PER_GIB 5

struct run {
	const struct sandbox *sandbox;
	struct probe_run *probes;
};

char *operation_call(const struct call *call, bool in_child)
{
	struct buf text = {};
	buf_printf(&text, "%c%x,%x", OP_CALL,
		   (call->abi == ABI_I386 ? CALL_I386 : 0) | (in_child ? CALL_IN_CHILD : 0),
		   call->number);
	for (size_t i = 0; i < ARGUMENT_COUNT; i++)
		buf_printf(&text, ",%" PRIx64, call->args[i]);
	return buf_take(&text);
}

const struct answer *probe_answer(const struct probe_run *probe, char operation,
				  const char *operand)
{
	for (size_t i = 0; i < probe->answered; i++) {
		const char *asked = probe->operations.items[i];
		if (*asked == operation && (!operand || text_equal(asked + 1, operand)))
			return &probe->answers[i];
	}
	return NULL;
}

const struct answer *probe_call_answer(const struct probe_run *probe, const struct call *call)
{
	AUTO(free) char *direct = operation_call(call, false), *forked = operation_call(call, true);
	const struct answer *answer = probe_answer(probe, OP_CALL, direct + 1);
	return answer ? answer : probe_answer(probe, OP_CALL, forked + 1);
}

void probe_prepare(struct sandbox *sandbox, struct strv *argv)
{
	struct limits *limits = &sandbox->limits;
	strv_addf(argv, GUEST_BIN "/probe");
	strv_addf(argv, "%c", OP_HELLO);
	sandbox->argv = argv;
	sandbox->cwd = "/";
	sandbox->guests = true;
	limits->output = 16 * MIB;
	limits->timeout = PROBE_TIMEOUT + SECONDS_PER_GIB * (double)limits->memory / GIB /
						  (limits->cpus < 1 ? limits->cpus : 1);
}

static int start(void *context, size_t index, struct container **out, struct error *err)
{
	const struct run *run = context;
	const struct probe_run *probe = &run->probes[index];
	if (probe->answered == probe->operations.count)
		return 0;
	struct sandbox sandbox = *run->sandbox;
	AUTO(strv_free) struct strv argv = {};
	probe_prepare(&sandbox, &argv);
	sandbox.seccomp = probe->seccomp;
	for (size_t i = probe->answered; i < probe->operations.count; i++)
		strv_add(&argv, probe->operations.items[i]);
	TRY(container_start(&sandbox, out, err));
	container_send(*out, "", 0);
	return 0;
}

/* Returns whether the probe said hello. */
static bool take_replies(struct probe_run *probe, const struct buf *out)
{
	struct reply reply;
	size_t at = sizeof(reply);
	for (; at + sizeof(reply) <= out->length && probe->answered < probe->operations.count;
	     at += reply.text_length) {
		memcpy(&reply, out->data + at, sizeof(reply));
		at += sizeof(reply);
		if (reply.text_length > out->length - at)
			break;
		*APPEND(probe->answers, probe->answered) =
			(struct answer){ reply, xstrndup(out->data + at, reply.text_length) };
	}
	return out->length >= sizeof(reply);
}

static int finish(void *context, size_t index, const struct outcome *outcome, struct error *err)
{
	(void)err;
	struct probe_run *probe = &((struct run *)context)->probes[index];
	size_t before = probe->answered;
	bool greeted = outcome->ending != ENDING_ENGINE && take_replies(probe, &outcome->out);
	probe->started |= greeted;
	if (probe->answered == probe->operations.count)
		return 0;

	int signal = outcome->status - 128;
	if (greeted && outcome->ending == ENDING_EXITED &&
	    (signal == SIGSYS || signal == SIGSEGV) &&
	    *probe->operations.items[probe->answered] == OP_CALL) {
		*APPEND(probe->answers, probe->answered) =
			(struct answer){ .reply.signal = signal };
		return BATCH_AGAIN;
	}
	/* The kernel can kill the probe too, before the memory of its dead hog has come back. */
	if (outcome->out_of_memory && probe->answered > before)
		return BATCH_AGAIN;
	probe->failure = outcome_text(outcome);
	return 0;
}

int probes_run(const struct sandbox *sandbox, struct probe_run *probes, size_t count,
	       struct error *err)
{
	struct batch batch = { "Probing", count, &(struct run){ sandbox, probes }, start, finish };
	return batch_run(sandbox->engine, &batch, err);
}

void probe_run_free(struct probe_run *probe)
{
	for (size_t i = 0; i < probe->answered; i++)
		free(probe->answers[i].text);
	free(probe->answers);
	free(probe->failure);
	strv_free(&probe->operations);
}
