/* Runs one tool call or one command under a profile, and finds every call that was denied. */
#pragma once

#include "profile/denial.h"
#include "sandbox/project_sandbox.h"
#include "sandbox/protocol.h"
#include "sandbox/work/workdir.h"

struct audit_request {
	struct call_request call; /* for a command, only its feedback counts */
	const struct strv *command; /* a `docker run ...`; empty for a tool call */
	const char
		*profile; /* a file to use in place of the tool's or the command's; may be NULL */
	const char
		*allow_reason; /* if set, unguarded denials become allow entries with this reason */
	const int *stdio; /* the command's */
};

struct audit {
	struct project_sandbox box; /* a command has no project */
	struct workdir work;
	bool ok;
	int status;
	bool has_result;
	struct tool_result result;
	struct denials denials; /* the gravest first */
	struct strv fallbacks; /* guarded calls that got ENOSYS, on which libc takes an older one */
	struct strv runtime_needs; /* refused calls without which no container starts */
	struct strv added; /* the new allow entries, as JSON text */
	struct strv notes;
};

/* `out` needs audit_free() even on failure. */
MUST_CHECK int audit_run(const struct audit_request *request, struct audit *out, struct error *err);

void audit_free(struct audit *audit);
AUTO_VALUE(struct audit, audit_free)
