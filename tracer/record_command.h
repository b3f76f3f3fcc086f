/* One profile from one run of the user's own command, on the host or in a container. */
#pragma once

#include "profile/denial.h"
#include "tracer/command_trace.h"
#include "tracer/summary.h"

struct record_command_request {
	const struct strv *words;
	const char *output; /* where the profile goes */
	struct access_list allow, deny; /* borrowed */
	const struct strv *programs; /* that it may start, besides those that it does */
	bool exact;
	uint64_t status; /* that the command should end with */
	const int *stdio;
	struct feedback feedback;
};

struct command_recording {
	struct engine *engine; /* NULL for a command on the host */
	struct command_trace traced;
	struct reach reach;
	struct strv unfound; /* those of the request's programs */
	struct call_summary summary;
	struct denials denials; /* those that need a decision; with any, nothing is written */
	bool written; /* a command that failed never replaces a file */
	size_t size; /* of the profile that was written */
	bool ok; /* it was written, and the command ended as it should */
};

/* `out` needs command_recording_free() even on failure. */
MUST_CHECK int record_command(const struct record_command_request *request,
			      struct command_recording *out, struct error *err);

void command_recording_free(struct command_recording *recording);
AUTO_VALUE(struct command_recording, command_recording_free)
