#include "base/yaml.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

/* With valid UTF-8 and a buffer to write to, libyaml fails only when memory runs out. */
static int checked(int result)
{
	if (!result)
		abort();
	return result;
}

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style)
{
	return checked(yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text,
						(int)strlen(text), style));
}

static int add_node(yaml_document_t *document, struct json_object *value)
{
	if (json_as_text(value))
		return add_scalar(document, json_as_text(value), YAML_DOUBLE_QUOTED_SCALAR_STYLE);
	if (json_object_is_type(value, json_type_array)) {
		int list = checked(
			yaml_document_add_sequence(document, NULL, YAML_ANY_SEQUENCE_STYLE));
		JSON_EACH(item, value)
			checked(yaml_document_append_sequence_item(document, list,
								   add_node(document, item)));
		return list;
	}
	if (!json_object_is_type(value, json_type_object))
		return add_scalar(document, json_compact(value), YAML_PLAIN_SCALAR_STYLE);

	int map = checked(yaml_document_add_mapping(document, NULL, YAML_ANY_MAPPING_STYLE));
	json_object_object_foreach(value, key, member) {
		int name = add_scalar(document, key, YAML_ANY_SCALAR_STYLE);
		checked(yaml_document_append_mapping_pair(document, map, name,
							  add_node(document, member)));
	}
	return map;
}

static int take_output(void *out, unsigned char *data, size_t length)
{
	buf_add(out, data, length);
	return 1;
}

void yaml_add_document(struct buf *out, struct json_object *object)
{
	yaml_document_t document;
	checked(yaml_document_initialize(&document, NULL, NULL, NULL, false, true));
	add_node(&document, object);

	yaml_emitter_t emitter;
	checked(yaml_emitter_initialize(&emitter));
	yaml_emitter_set_output(&emitter, take_output, out);
	yaml_emitter_set_unicode(&emitter, true);
	yaml_emitter_set_width(&emitter, -1);
	/* This frees the document. */
	checked(yaml_emitter_dump(&emitter, &document));
	yaml_emitter_delete(&emitter);
}
