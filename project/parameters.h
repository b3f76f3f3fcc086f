/* A tool's `parameters`, enforced. A manifest whose schema cannot be still opens. */
#pragma once

#include "base/json_span.h"
#include "project/manifest.h"

/* Refuses a schema that could not be enforced in full. */
MUST_CHECK int tool_check_parameters(const struct tool *tool, struct error *err);

/* For a tool that has passed that. */
MUST_CHECK int tool_check_arguments(const struct tool *tool, struct json_span args,
				    struct error *err);

/* Every schema, and that each case which should succeed is a call that could be made. */
MUST_CHECK int manifest_check_parameters(const struct manifest *manifest, struct error *err);
