/* The flags that several verbs share, and the requests that they turn into. */
#pragma once

#include "cli/cli.h"
#include "cli/output.h"
#include "project/chosen_profile.h"
#include "sandbox/protocol.h"

#define FLAG_PROFILE { "profile", "FILE", "use this profile in place of the project's" }
#define FLAG_OUTPUT { "output", "FILE", "write to this file in place of stdout", 'o' }
#define FLAG_TOOL { "tool", "NAME", "use this tool's profile in place of seccomp.json" }
#define FLAGS_WORK                                      \
	{ "work", "DIR", "keep /work in this folder" }, \
		{ "adopt", NULL, "as root, give that folder's files to the sandbox's user" }
#define FLAGS_MODEL                                                         \
	{ "caps", "LIST", "the container's capabilities (default: none)" }, \
		{ "arch", "NAME", "x86_64, aarch64, i386, x32 or arm (default: this machine's)" }

struct engine_choice engine_choice_of(const struct invocation *invocation);

struct workdir_choice workdir_choice_of(const struct invocation *invocation);

/* From --caps, --arch, --runtime and --engine. `out` needs engine_model_free() even on failure. */
MUST_CHECK int engine_model_from_flags(const struct invocation *invocation,
				       struct engine_model *out, struct error *err);

/* From --profile, --tool and those. `file` may be NULL. `out` needs freeing even on failure. */
MUST_CHECK int profile_choice_of(const struct invocation *invocation, const char *file,
				 struct profile_choice *out, struct error *err);

/* From the operands TOOL and ARGS_JSON, which is "-" for stdin, and from --work. */
struct call_request call_request_of(const struct invocation *invocation);

/* Writes to the file of -o, atomically, or else to stdout. */
MUST_CHECK int write_product(const struct invocation *invocation, const void *data, size_t length,
			     struct error *err);

/* A workload's streams: snug's own, but in JSON mode its stdout is stderr. */
const int *workload_stdio(const struct invocation *invocation);
