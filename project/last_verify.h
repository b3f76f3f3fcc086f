/* A project's last `snug verify` on this machine, which the cache keeps for the report. */
#pragma once

#include "base/json.h"

/* Texts belong to `stored`, and any may be NULL. */
struct stored_check {
	const char *id, *status, *layer, *detail;
};

struct last_verify {
	struct json_object *stored; /* as it was saved; NULL if there is none */
	bool ok;
	const char *engine, *time;
	struct stored_check *checks;
	size_t count;
};

/* `result` is the object of `snug verify --format json`. */
MUST_CHECK int last_verify_save(const char *dir, struct json_object *result, struct error *err);

/* Zero unless the last one was of the image with this identity: others say nothing about it. */
struct last_verify last_verify_load(const char *dir, const char *identity);

void last_verify_free(struct last_verify *last);
