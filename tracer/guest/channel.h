/* The tracer's line to snug. */
#pragma once

#include "base/buf.h"
#include "base/strv.h"
#include "tracer/wire.h"

struct plan {
	struct wire_plan head;
	struct sock_filter *filter;
	struct wire_note *notes;
	struct wire_key *known;
	struct strv health;
};

/* Connects and reads the plan, or exits. */
void channel_open(const char *name, struct plan *plan);

/* For a forked child, which must not keep the line. */
void channel_close(void);

/* Safe in a signal handler. If snug has gone, the tracer exits and takes the workload along. */
void channel_send(struct wire_event event, const struct buf *text);

/* The same, with at most two descriptors. */
void channel_send_files(struct wire_event event, const struct buf *text, const int *files,
			size_t count);

/* Reports, once, why the tracer may miss calls from now on. */
void channel_report_unseen(const char *reason);

/* Reports why the tracer cannot go on, and exits. */
[[noreturn]] void channel_fail(const char *format, ...) PRINTF_LIKE(1, 2);
