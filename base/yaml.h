#pragma once

#include "base/json.h"

/* Appends a JSON object as one YAML document. Every string is quoted; keys must be plain words. */
void yaml_add_document(struct buf *out, struct json_object *object);
