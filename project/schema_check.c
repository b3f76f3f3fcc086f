/* Whether a schema is one that schema_validate() enforces in full. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/pattern.h"
#include "base/text.h"
#include "project/schema.h"

#include <ctype.h>
#include <math.h>

enum shape {
	SCHEMA,
	SCHEMAS,
	SCHEMA_OR_SCHEMAS,
	NAMED_SCHEMAS,
	PATTERN_SCHEMAS,
	DEPENDENCIES,
	NUMBER,
	POSITIVE,
	NAMES,
	LIST,
	TYPES,
	PATTERN,
	REFERENCE,
	UNSUPPORTED,
};

/* Any other keyword is a remark, as the standard has it. */
static const char *const *const keywords[] = {
	[SCHEMA] = TEXTS("additionalProperties", "additionalItems", "propertyNames", "contains",
			 "not", "if", "then", "else"),
	[SCHEMAS] = TEXTS("allOf", "anyOf", "oneOf", "prefixItems"),
	[SCHEMA_OR_SCHEMAS] = TEXTS("items"),
	[NAMED_SCHEMAS] = TEXTS("properties", "$defs", "definitions"),
	[PATTERN_SCHEMAS] = TEXTS("patternProperties"),
	[DEPENDENCIES] = TEXTS("dependencies", "dependentRequired", "dependentSchemas"),
	[NUMBER] = TEXTS("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength",
			 "maxLength", "minItems", "maxItems", "minProperties", "maxProperties",
			 "minContains", "maxContains"),
	[POSITIVE] = TEXTS("multipleOf"),
	[NAMES] = TEXTS("required"),
	[LIST] = TEXTS("enum"),
	[TYPES] = TEXTS("type"),
	[PATTERN] = TEXTS("pattern"),
	[REFERENCE] = TEXTS("$ref"),
	[UNSUPPORTED] =
		TEXTS("unevaluatedProperties", "unevaluatedItems", "$dynamicRef", "$recursiveRef"),
};

static const char *const *const types =
	TEXTS("string", "number", "integer", "boolean", "null", "array", "object");

struct walk {
	struct json_object *root;
	struct strv references; /* each is checked once, after the rest */
	struct error *err;
};

struct json_object *schema_target(struct json_object *root, const char *reference)
{
	if (*reference != '#')
		return NULL;
	AUTO(buf_free) struct buf pointer = {};
	for (const char *at = reference + 1; *at; at++) {
		bool escaped = *at == '%' && isxdigit((unsigned char)at[1]) &&
			       isxdigit((unsigned char)at[2]);
		char byte = escaped ? (char)strtol((char[]){ at[1], at[2], 0 }, NULL, 16) : *at;
		buf_add(&pointer, &byte, 1);
		at += escaped ? 2 : 0;
	}
	struct json_object *target = NULL;
	return json_pointer_get(root, buf_text(&pointer), &target) < 0 ? NULL : target;
}

static int check_schema(struct walk *walk, struct json_object *schema);

static int must(struct walk *walk, bool holds, const char *what)
{
	return holds ? 0 : error_set(walk->err, -EINVAL, ": must be %s", what);
}

static bool is_list(struct json_object *value)
{
	return json_object_is_type(value, json_type_array);
}

static bool is_number(struct json_object *value)
{
	return json_object_is_type(value, json_type_int) ||
	       (json_object_is_type(value, json_type_double) &&
		isfinite(json_object_get_double(value)));
}

/* `known` is NULL for any. */
static bool is_names(struct json_object *list, const char *const *known)
{
	JSON_EACH(item, list)
		if (!json_as_text(item) || (known && !texts_contain(known, json_as_text(item))))
			return false;
	return is_list(list);
}

static int check_pattern(struct walk *walk, const char *pattern)
{
	TRY(must(walk, pattern, "a string"));
	int r = pattern_search(pattern, &(struct buf){}, clock_now() + 1, walk->err);
	return r < 0 ? error_set(walk->err, r, ": %s", walk->err->text) : 0;
}

static int check_members(struct walk *walk, struct json_object *object, enum shape shape)
{
	TRY(must(walk, json_object_is_type(object, json_type_object), "an object"));
	json_object_object_foreach(object, name, value) {
		if ((shape == PATTERN_SCHEMAS && check_pattern(walk, name) < 0) ||
		    ((shape != DEPENDENCIES || !is_names(value, NULL)) &&
		     check_schema(walk, value) < 0))
			return error_set(walk->err, -EINVAL, ".%s%s", name, walk->err->text);
	}
	return 0;
}

static int check_list(struct walk *walk, struct json_object *list)
{
	TRY(must(walk, is_list(list), "a list of schemas"));
	JSON_EACH(item, list)
		if (check_schema(walk, item) < 0)
			return error_set(walk->err, -EINVAL, "[%zu]%s", item_index,
					 walk->err->text);
	return 0;
}

static int check_keyword(struct walk *walk, enum shape shape, struct json_object *value)
{
	const char *text = json_as_text(value);
	switch (shape) {
	case SCHEMA:
	case SCHEMAS:
	case SCHEMA_OR_SCHEMAS:
		return shape == SCHEMAS || (shape == SCHEMA_OR_SCHEMAS && is_list(value))
			       ? check_list(walk, value)
			       : check_schema(walk, value);
	case NAMED_SCHEMAS:
	case PATTERN_SCHEMAS:
	case DEPENDENCIES:
		return check_members(walk, value, shape);
	case NUMBER:
		return must(walk, is_number(value), "a number");
	case POSITIVE:
		return must(walk, is_number(value) && json_object_get_double(value) > 0,
			    "a number above 0");
	case NAMES:
		return must(walk, is_names(value, NULL), "a list of names");
	case LIST:
		return must(walk, is_list(value), "a list");
	case TYPES:
		return must(
			walk, text ? texts_contain(types, text) : is_names(value, types),
			"string, number, integer, boolean, null, array, object or a list of those");
	case PATTERN:
		return check_pattern(walk, text);
	case REFERENCE:
		TRY(must(walk, text && schema_target(walk->root, text),
			 "a place in this schema, such as \"#/$defs/name\""));
		strv_add_unique(&walk->references, text);
		return 0;
	default:
		return error_set(walk->err, -ENOTSUP, ": snug cannot enforce this keyword");
	}
}

static int check_schema(struct walk *walk, struct json_object *schema)
{
	if (json_object_is_type(schema, json_type_boolean))
		return 0;
	TRY(must(walk, json_object_is_type(schema, json_type_object),
		 "a schema, such as {\"type\": \"string\"}"));
	json_object_object_foreach(schema, name, value) {
		for (enum shape shape = 0; shape < COUNT(keywords); shape++)
			if (texts_contain(keywords[shape], name) &&
			    check_keyword(walk, shape, value) < 0)
				return error_set(walk->err, -EINVAL, ".%s%s", name,
						 walk->err->text);
	}
	return 0;
}

int schema_check(struct json_object *schema, struct error *err)
{
	const char *text = json_compact(schema);
	if (json_check(text, strlen(text), err) < 0)
		return error_set(err, -EINVAL, ": holds NaN or Infinity, which JSON cannot carry");
	struct walk walk = { schema, .err = err };
	int r = check_schema(&walk, schema);
	for (size_t i = 0; r == 0 && i < walk.references.count; i++)
		if (check_schema(&walk, schema_target(schema, walk.references.items[i])) < 0)
			r = error_set(err, -EINVAL, ": %s%s", walk.references.items[i], err->text);
	strv_free(&walk.references);
	return r;
}
