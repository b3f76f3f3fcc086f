/* Reads seccomp records from audit.log, ausearch -i, dmesg and journalctl, as text or JSON. */
#pragma once

#include "base/error.h"
#include "profile/syscalls/abi.h"

#define LOG_LINE_LIMIT (64 * KIB)
#define LOG_GROUP_LIMIT 100000

/* All records of one call by one program with one verdict. */
struct log_group {
	enum abi abi; /* ABI_COUNT for an architecture that snug does not know */
	int64_t number; /* -1 if the record did not say */
	uint32_t verdict; /* the kind only: the kernel logs no errno */
	char *name, *command, *program;
	/* The journal's text form has no serial, and repeats the events that have one. */
	uint64_t with_serial, without_serial;
};

struct log_summary {
	struct log_group *groups; /* in order of first appearance */
	size_t group_count;
	uint64_t lines, duplicates;
	uint64_t lost; /* records that the kernel says it dropped */
	bool throttled; /* it dropped some without saying how many */
	uint64_t unreadable; /* seccomp records that are cut off, or lines past the limit */
};

static inline uint64_t log_group_count(const struct log_group *group)
{
	return group->with_serial > group->without_serial ? group->with_serial
							  : group->without_serial;
}

struct log_reader;

RETURNS_NONNULL struct log_reader *log_reader_new(void);
void log_reader_free(struct log_reader *reader);
AUTO_POINTER(struct log_reader, log_reader_free)

/* Takes the next bytes, cut anywhere; a length of 0 ends the input. Too many groups is -EFBIG. */
MUST_CHECK int log_feed(struct log_reader *reader, const char *data, size_t length,
			struct error *err);

RETURNS_NONNULL const struct log_summary *log_summary(const struct log_reader *reader);
