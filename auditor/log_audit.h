/* The seccomp records of a whole log, or of a pipe until it ends or Ctrl-C. */
#pragma once

#include "auditor/log.h"
#include "base/strv.h"

struct log_audit {
	const struct log_summary *summary;
	struct log_group *groups; /* the summary's, the most frequent first */
	size_t denied; /* how many of those were refused */
	struct strv notes; /* why denials may be missing */
	struct log_reader *reader; /* private */
};

/* Told of each new kind of record whenever the input keeps snug waiting. */
typedef void log_news_fn(const struct log_group *group);

/* `path` is "-" for stdin, and `news` may be NULL. `out` needs log_audit_free() even on failure. */
MUST_CHECK int log_audit_read(const char *path, log_news_fn *news, struct log_audit *out,
			      struct error *err);

void log_audit_free(struct log_audit *audit);
AUTO_VALUE(struct log_audit, log_audit_free)
