#include "base/json.h"

#include "base/alloc.h"
#include "base/text.h"

struct json_object *json_get(const struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

const char *json_as_text(struct json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

const char *json_get_text(const struct json_object *object, const char *key)
{
	return json_as_text(json_get(object, key));
}

void json_get_texts(const struct json_object *object, const char *key, struct strv *out)
{
	struct json_object *array = json_get(object, key);
	JSON_EACH(item, array)
		strv_add(out, json_as_text(item));
}

size_t json_length(const struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

struct lh_entry *json_first_member(const struct json_object *object)
{
	return json_object_is_type(object, json_type_object)
		       ? lh_table_head(json_object_get_object(object))
		       : NULL;
}

struct json_object *json_bytes(const char *data, size_t length)
{
	AUTO(buf_free) struct buf valid = {};
	text_add_utf8(&valid, data, length);
	return json_object_new_string_len(valid.data, (int)valid.length);
}

struct json_object *json_text(const char *text)
{
	return text ? json_bytes(text, strlen(text)) : NULL;
}

struct json_object *json_fixed_texts(const char *const *texts)
{
	struct json_object *array = json_object_new_array();
	TEXTS_EACH(text, texts)
		json_push(array, json_text(text));
	return array;
}

struct json_object *json_texts(const struct strv *list)
{
	return json_fixed_texts((const char *const *)list->items);
}

struct json_object *json_verbatim(char *text)
{
	struct json_object *value = json_object_new_boolean(true);
	json_object_set_serializer(value, json_object_userdata_to_json_string, text, NULL);
	return value;
}

struct json_object *json_numbers(const uint64_t *numbers, size_t count)
{
	struct json_object *array = json_object_new_array();
	for (size_t i = 0; i < count; i++)
		json_push(array, json_object_new_uint64(numbers[i]));
	return array;
}

struct json_object *json_set(struct json_object *object, const char *key, struct json_object *value)
{
	if (json_object_object_add(object, key, value) < 0)
		abort();
	return value;
}

struct json_object *json_push(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(array, value) < 0)
		abort();
	return value;
}

void json_set_text(struct json_object *object, const char *key, const char *text)
{
	json_set(object, key, json_text(text));
}

void json_set_int(struct json_object *object, const char *key, int64_t number)
{
	json_set(object, key, json_object_new_int64(number));
}

void json_set_bool(struct json_object *object, const char *key, bool truth)
{
	json_set(object, key, json_object_new_boolean(truth));
}

struct json_object *json_set_object(struct json_object *object, const char *key)
{
	return json_set(object, key, json_object_new_object());
}

struct json_object *json_set_array(struct json_object *object, const char *key)
{
	return json_set(object, key, json_object_new_array());
}
