/* The outcome of each check. An id appears once, with the worst result that it was given. */
#pragma once

#include "base/strv.h"

struct json_object;

enum status {
	CHECK_SKIP,
	CHECK_PASS,
	CHECK_ACCEPTED,
	CHECK_NOT_RUN,
	CHECK_FAIL
};

struct result {
	char *id;
	enum status status;
	const char *layer; /* what refused, or "none" */
	char *detail;
	const char *risk, *fix;
};

struct results {
	struct result *items;
	size_t count;
	struct strv accept; /* ids whose failure, and whose variants' failure, is accepted */
};

/* Takes the detail. */
void results_add(struct results *results, const char *id, struct result result);

const struct result *results_find(const struct results *results, const char *id);
size_t results_count(const struct results *results, enum status status);

/* Whether nothing failed, and everything ran. */
bool results_ok(const struct results *results);

/* A check that did not run counts as "fail". */
RETURNS_NONNULL const char *status_name(enum status status);

struct json_object *results_to_json(const struct results *results);

void results_free(struct results *results);
AUTO_VALUE(struct results, results_free)
