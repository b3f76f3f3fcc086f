/* JSON Schema, for a tool's `parameters`: 2020-12, and the older spellings of its keywords. */
#pragma once

#include "base/json_span.h"

/* Refuses a schema that could not be enforced. The error starts with the path within it. */
MUST_CHECK int schema_check(struct json_object *schema, struct error *err);

/* For a schema that has passed that. The error names the value that does not fit, and why. */
MUST_CHECK int schema_validate(struct json_object *schema, struct json_span value,
			       struct error *err);

/* What a "$ref" within `root` points to, or NULL. */
struct json_object *schema_target(struct json_object *root, const char *reference);
