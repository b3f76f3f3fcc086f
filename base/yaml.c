#include "base/yaml.h"

static bool has_members(struct json_object *value)
{
	return json_object_is_type(value, json_type_object) && json_object_object_length(value) > 0;
}

/* With `begun`, the first member continues the line of a list's dash. */
static void add_members(struct buf *out, struct json_object *object, int indent, bool begun)
{
	json_object_object_foreach(object, key, value) {
		buf_printf(out, "%*s%s:", begun ? 0 : indent, "", key);
		begun = false;
		if (!has_members(value) && !json_length(value)) {
			buf_printf(out, " %s\n", json_compact(value));
			continue;
		}
		buf_puts(out, "\n");
		if (has_members(value))
			add_members(out, value, indent + 2, false);
		JSON_EACH(item, value) {
			buf_printf(out, "%*s- ", indent + 2, "");
			if (has_members(item))
				add_members(out, item, indent + 4, true);
			else
				buf_printf(out, "%s\n", json_compact(item));
		}
	}
}

void yaml_add_document(struct buf *out, struct json_object *object)
{
	buf_puts(out, "---\n");
	add_members(out, object, 0, false);
}
