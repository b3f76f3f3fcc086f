/* What each of several profiles allows, and why. */
#pragma once

#include "project/chosen_profile.h"
#include "project/last_verify.h"

/* One call under one profile. */
struct report_cell {
	const char *origin; /* or "allowed" or "denied"; NULL for a call neither allowed nor seen */
	const struct sighting *seen; /* may be NULL */
	bool conditional; /* allowed for some arguments only */
};

struct report_column {
	const char *name;
	size_t size;
	struct report_cell *cells; /* one for each row of the syscall table */
};

struct report {
	char *title;
	struct report_column *columns;
	size_t column_count;
	size_t docker_default_size;

	/* The rest is for a project's report. */
	struct chosen_profile chosen;
	const char *image; /* its identity; NULL for a report on files */
	size_t size; /* of seccomp.json */
	struct last_verify last;
};

/*
 * A column for each of `files`, or with none for each tool of the chosen project. The report
 * borrows from both, and needs report_free() even on failure.
 */
MUST_CHECK int report_make(const struct profile_choice *choice, const struct strv *files,
			   struct report *out, struct error *err);

/* Appends it as one HTML page that needs nothing else. */
void report_page(const struct report *report, struct buf *page);

void report_free(struct report *report);
AUTO_VALUE(struct report, report_free)
