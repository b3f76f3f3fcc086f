/* Runs the probe in containers and collects its replies. */
#pragma once

#include "profile/seccomp/filter.h"
#include "sandbox/container.h"
#include "verifier/wire.h"

struct answer {
	struct reply reply;
	char *text;
};

/* Operations for one container. If a call kills the probe, the rest go on in a new one. */
struct probe_run {
	const char *seccomp; /* as in struct sandbox */
	struct strv operations;
	struct answer *answers; /* for the first `answered` operations */
	size_t answered;
	char *failure; /* why the rest have none */
	bool started; /* the probe ran at all */
};

/* How each operation is spelt; the caller frees the result. */
RETURNS_NONNULL char *operation_call(const struct call *call, bool in_child);

/* The answer to an operation; NULL if it was not asked or did not run. */
const struct answer *probe_answer(const struct probe_run *probe, char operation,
				  const char *operand);

/* The answer to a call, whether or not it was made in a child. */
const struct answer *probe_call_answer(const struct probe_run *probe, const struct call *call);

/* Points a sandbox at the probe. `argv` receives the command and must outlive it. */
void probe_prepare(struct sandbox *sandbox, struct strv *argv);

MUST_CHECK int probes_run(const struct sandbox *sandbox, struct probe_run *probes, size_t count,
			  struct error *err);

void probe_run_free(struct probe_run *probe);
