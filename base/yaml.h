#pragma once

#include "base/json.h"

/* Appends a JSON object as one YAML document. Every string value is quoted. */
void yaml_add_document(struct buf *out, struct json_object *object);
