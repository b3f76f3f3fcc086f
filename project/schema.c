/* Judges the text of the arguments, so every member counts, also one whose name is repeated. */
#include "project/schema.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/pattern.h"
#include "base/text.h"

#include <math.h>

/* Arguments are untrusted, and a server waits meanwhile. */
#define PATIENCE 3.0
#define DEPTH_LIMIT 400
/* Unlike any other failure, this one may be what a `not` or an `anyOf` wants. */
#define MISFIT (-EDOM)

struct judge {
	struct json_object *root;
	double deadline;
	unsigned depth;
	struct error *err; /* the path to the value, and then the complaint */
};

#define misfit(judge, ...) error_set((judge)->err, MISFIT, ": " __VA_ARGS__)

static int validate(struct judge *judge, struct json_object *schema, struct json_span value);

/* 1 or 0, or the failure to find out. */
static int fits(struct judge *judge, struct json_object *schema, struct json_span value)
{
	int r = validate(judge, schema, value);
	return r == MISFIT ? 0 : r < 0 ? r : 1;
}

static int search(struct judge *judge, const char *pattern, const struct buf *text)
{
	int r = pattern_search(pattern, text, judge->deadline, judge->err);
	return r < 0 ? error_set(judge->err, r, ": %s", judge->err->text) : r;
}

static long double number_of(struct json_span value)
{
	return strtold(value.start, NULL);
}

static long double bound_of(struct json_object *bound)
{
	return strtold(json_compact(bound), NULL);
}

static bool is_whole(long double number, long double tolerance)
{
	if (number <= -0x1p63L || number >= 0x1p63L)
		return true;
	long double rest = fabsl(number - (long double)(int64_t)number);
	return rest <= tolerance || 1 - rest <= tolerance;
}

static bool has_type(struct json_span value, const char *type)
{
	static const char *const names[] = { ['"'] = "string",	['{'] = "object",  ['['] = "array",
					     ['t'] = "boolean", ['f'] = "boolean", ['n'] = "null" };
	const char *own = names[(unsigned char)*value.start];
	return text_equal(type, own ? own : "number") ||
	       (!own && text_equal(type, "integer") && is_whole(number_of(value), 0));
}

static int check_type(struct judge *judge, struct json_object *schema, struct json_span value)
{
	AUTO(strv_free) struct strv types = {};
	json_get_texts(schema, "type", &types);
	strv_add(&types, json_get_text(schema, "type"));
	if (types.count && json_object_get_boolean(json_get(schema, "nullable")))
		strv_add(&types, "null");
	STRV_EACH(type, &types)
		if (has_type(value, type))
			return 0;
	AUTO(free) char *list = strv_join(&types, " or ");
	return types.count ? misfit(judge, "must be of type %s", list) : 0;
}

/* The same text for equal values, however they are spelt. */
static char *normal_form(struct json_span value)
{
	if (has_type(value, "number"))
		return xasprintf("%La", number_of(value) + 0);
	if (*value.start != '{' && *value.start != '[')
		return json_span_compact(value);
	AUTO(strv_free) struct strv parts = {};
	for (struct json_cursor each = { value }; json_span_next(&each);) {
		AUTO(free) char *key = each.key.start ? json_span_compact(each.key) : xstrdup("");
		AUTO(free) char *member = normal_form(each.value);
		strv_addf(&parts, "%s%s", key, member);
	}
	if (*value.start == '{')
		strv_sort(&parts);
	AUTO(free) char *joined = strv_join(&parts, ",");
	return xasprintf("%c%s)", *value.start, joined);
}

static bool equals(struct json_object *wanted, const char *normal)
{
	const char *text = json_compact(wanted);
	AUTO(free) char *own = normal_form((struct json_span){ text, strchr(text, '\0') });
	return text_equal(own, normal);
}

static int check_choice(struct judge *judge, struct json_object *schema, struct json_span value)
{
	struct json_object *choices = json_get(schema, "enum"), *only = NULL;
	bool has_only = json_object_object_get_ex(schema, "const", &only), found = !choices;
	AUTO(free) char *normal = choices || has_only ? normal_form(value) : NULL;
	JSON_EACH(choice, choices)
		found = found || equals(choice, normal);
	if (!found)
		return misfit(judge, "must be one of %s", json_compact(choices));
	return has_only && !equals(only, normal) ? misfit(judge, "must be %s", json_compact(only))
						 : 0;
}

/* `what` completes the keywords "min" and "max". */
static int check_range(struct judge *judge, struct json_object *schema, const char *what,
		       long double number, const char *unit)
{
	AUTO(free) char *low = xasprintf("min%s", what), *high = xasprintf("max%s", what);
	struct json_object *least = json_get(schema, low), *most = json_get(schema, high);
	bool below = least && number < bound_of(least);
	if (!below && !(most && number > bound_of(most)))
		return 0;
	return misfit(judge, "must %s at %s %s%s", *unit ? "have" : "be", below ? "least" : "most",
		      json_compact(below ? least : most), unit);
}

static int check_number(struct judge *judge, struct json_object *schema, long double number)
{
	struct json_object *above = json_get(schema, "exclusiveMinimum"),
			   *below = json_get(schema, "exclusiveMaximum"),
			   *step = json_get(schema, "multipleOf");
	if (above && number <= bound_of(above))
		return misfit(judge, "must be above %s", json_compact(above));
	if (below && number >= bound_of(below))
		return misfit(judge, "must be below %s", json_compact(below));
	/* Neither 0.3 nor 0.1 is exact in binary. */
	long double steps = step ? number / bound_of(step) : 0;
	if (step && !is_whole(steps, is_whole(bound_of(step), 0) ? 0 : fabsl(steps) * 0x1p-60L))
		return misfit(judge, "must be a multiple of %s", json_compact(step));
	return check_range(judge, schema, "imum", number, "");
}

static int check_string(struct judge *judge, struct json_object *schema, struct json_span value)
{
	const char *pattern = json_get_text(schema, "pattern");
	if (!pattern && !json_get(schema, "minLength") && !json_get(schema, "maxLength"))
		return 0;
	AUTO(buf_free) struct buf text = {};
	json_span_decode(value, &text);
	size_t characters = 0;
	for (size_t i = 0; i < text.length; i++)
		characters += (text.data[i] & 0xc0) != 0x80;
	TRY(check_range(judge, schema, "Length", (long double)characters, " characters"));
	int found = pattern ? search(judge, pattern, &text) : 1;
	return found ? found : misfit(judge, "must match %s", pattern);
}

static int check_unique(struct judge *judge, struct json_span list)
{
	AUTO(strv_free) struct strv items = {};
	for (struct json_cursor each = { list }; json_span_next(&each);) {
		AUTO(free) char *normal = normal_form(each.value);
		strv_add(&items, normal);
	}
	strv_sort(&items);
	for (size_t i = 1; i < items.count; i++)
		if (text_equal(items.items[i - 1], items.items[i]))
			return misfit(judge, "must not hold the same item twice");
	return 0;
}

static int check_array(struct judge *judge, struct json_object *schema, struct json_span list)
{
	bool older = json_object_is_type(json_get(schema, "items"), json_type_array);
	struct json_object *first = json_get(schema, older ? "items" : "prefixItems"),
			   *rest = json_get(schema, older ? "additionalItems" : "items"),
			   *wanted = json_get(schema, "contains");
	struct json_cursor each = { list };
	size_t matches = 0;
	while (json_span_next(&each)) {
		size_t index = each.count - 1;
		int r = validate(
			judge,
			index < json_length(first) ? json_object_array_get_idx(first, index) : rest,
			each.value);
		if (r >= 0 && wanted)
			matches += (r = fits(judge, wanted, each.value)) > 0;
		if (r < 0)
			return error_set(judge->err, r, "[%zu]%s", index, judge->err->text);
	}
	if (wanted && !matches && !json_get(schema, "minContains"))
		return misfit(judge, "must hold an item that fits %s", json_compact(wanted));
	if (wanted)
		TRY(check_range(judge, schema, "Contains", (long double)matches, " such items"));
	if (json_object_get_boolean(json_get(schema, "uniqueItems")))
		TRY(check_unique(judge, list));
	return check_range(judge, schema, "Items", (long double)each.count, " items");
}

static int refuse_unknown(struct judge *judge, struct json_object *properties, const char *name)
{
	AUTO(strv_free) struct strv known = {};
	JSON_MEMBERS(properties, key, unused)
		strv_add(&known, key);
	AUTO(free) char *hint = known.count ? text_suggest_or_list(name, &known) : xstrdup("");
	return misfit(judge, "is not known%s", hint);
}

static int check_member(struct judge *judge, struct json_object *schema, const struct buf *name,
			const struct json_cursor *member)
{
	struct json_object *properties = json_get(schema, "properties");
	bool plain = strlen(buf_text(name)) == name->length;
	struct json_object *own = plain ? json_get(properties, buf_text(name)) : NULL;
	TRY(validate(judge, json_get(schema, "propertyNames"), member->key));
	TRY(validate(judge, own, member->value));
	JSON_MEMBERS(json_get(schema, "patternProperties"), pattern, matching) {
		int found = search(judge, pattern, name);
		TRY(found);
		if (found)
			TRY(validate(judge, own = matching, member->value));
	}
	struct json_object *others = own ? NULL : json_get(schema, "additionalProperties");
	if (json_object_is_type(others, json_type_boolean) && !json_object_get_boolean(others))
		return refuse_unknown(judge, properties, buf_text(name));
	return validate(judge, others, member->value);
}

static int check_required(struct judge *judge, struct json_object *names, struct json_span object)
{
	JSON_EACH(name, names)
		if (!json_span_get(object, json_as_text(name)).start)
			return error_set(judge->err, MISFIT, ".%s: is missing", json_as_text(name));
	return 0;
}

static int check_object(struct judge *judge, struct json_object *schema, struct json_span object)
{
	struct json_cursor each = { object };
	AUTO(buf_free) struct buf name = {};
	while (json_span_next(&each)) {
		json_span_decode(each.key, &name);
		int r = check_member(judge, schema, &name, &each);
		if (r < 0)
			return error_set(judge->err, r, ".%.100s%s", buf_text(&name),
					 judge->err->text);
	}
	TRY(check_required(judge, json_get(schema, "required"), object));
	TEXTS_EACH(keyword, TEXTS("dependencies", "dependentRequired", "dependentSchemas")) {
		JSON_MEMBERS(json_get(schema, keyword), given, needs) {
			if (json_span_get(object, given).start)
				TRY(json_object_is_type(needs, json_type_array)
					    ? check_required(judge, needs, object)
					    : validate(judge, needs, object));
		}
	}
	return check_range(judge, schema, "Properties", (long double)each.count, " members");
}

static int check_alternatives(struct judge *judge, struct json_object *schema, const char *keyword,
			      struct json_span value)
{
	struct json_object *choices = json_get(schema, keyword);
	bool only_one = text_equal(keyword, "oneOf");
	int count = 0;
	JSON_EACH(choice, choices) {
		int r = count && !only_one ? 0 : fits(judge, choice, value);
		TRY(r);
		count += r;
	}
	return !choices || count == 1
		       ? 0
		       : misfit(judge, "must fit %s of %s", only_one ? "exactly one" : "one",
				json_compact(choices));
}

static int check_combined(struct judge *judge, struct json_object *schema, struct json_span value)
{
	const char *reference = json_get_text(schema, "$ref");
	if (reference)
		TRY(validate(judge, schema_target(judge->root, reference), value));
	struct json_object *all = json_get(schema, "allOf");
	JSON_EACH(each, all)
		TRY(validate(judge, each, value));
	TRY(check_alternatives(judge, schema, "anyOf", value));
	TRY(check_alternatives(judge, schema, "oneOf", value));

	struct json_object *barred = json_get(schema, "not"), *condition = json_get(schema, "if");
	int r = barred ? fits(judge, barred, value) : 0;
	if (r)
		return r < 0 ? r : misfit(judge, "must not fit %s", json_compact(barred));
	TRY(r = fits(judge, condition, value));
	return condition ? validate(judge, json_get(schema, r ? "then" : "else"), value) : 0;
}

static int check_all(struct judge *judge, struct json_object *schema, struct json_span value)
{
	TRY(check_type(judge, schema, value));
	TRY(check_choice(judge, schema, value));
	if (*value.start == '"')
		TRY(check_string(judge, schema, value));
	else if (*value.start == '[')
		TRY(check_array(judge, schema, value));
	else if (*value.start == '{')
		TRY(check_object(judge, schema, value));
	else if (has_type(value, "number"))
		TRY(check_number(judge, schema, number_of(value)));
	return check_combined(judge, schema, value);
}

/* NULL allows anything. */
static int validate(struct judge *judge, struct json_object *schema, struct json_span value)
{
	if (!json_object_is_type(schema, json_type_object))
		return !schema || json_object_get_boolean(schema) ? 0
								  : misfit(judge, "is not allowed");
	if (judge->depth == DEPTH_LIMIT || clock_now() > judge->deadline)
		return error_set(judge->err, -ETIMEDOUT, ": takes too long to check");
	judge->depth++;
	int r = check_all(judge, schema, value);
	judge->depth--;
	return r;
}

int schema_validate(struct json_object *schema, struct json_span value, struct error *err)
{
	return validate(&(struct judge){ schema, clock_now() + PATIENCE, .err = err }, schema,
			value);
}
