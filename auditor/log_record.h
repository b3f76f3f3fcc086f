/* One line of a log, taken apart. */
#pragma once

#include "profile/syscalls/abi.h"

/* Points into the line. */
struct span {
	const char *start;
	size_t length;
};

struct log_record {
	enum abi abi;
	int64_t number;
	uint32_t verdict;
	struct span name; /* only where the number could not be found */
	struct span command, program;
	bool interpreted; /* those two are plain text, and not quoted or in hex */
	uint32_t pid;
	uint32_t serial, seconds; /* 0 where unknown */
};

enum log_line {
	LINE_OTHER,
	LINE_RECORD,
	LINE_UNREADABLE
};

/* `line` ends with a NUL. */
enum log_line log_parse_text(const char *line, struct log_record *out);

/* Rewrites an entry of `journalctl -o json` as a text line, for the caller to free. */
char *log_journal_to_text(const char *line, size_t length);

/* A command or program as text. The caller frees it. */
RETURNS_NONNULL char *log_decode(struct span field, bool interpreted);
