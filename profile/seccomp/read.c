/* Reads a profile as Go's decoder does for the engines: keys in any case, null as absent. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/seccomp/profile.h"

#include <inttypes.h>

#define LARGEST_ERRNO 4095

struct reader {
	struct profile *profile;
	const struct engine_model *model;
	struct error *err;
	size_t names;
};

/* An object being read, and the prefix that names its keys in messages. */
struct object {
	struct json_object *json;
	const char *place;
};

static int refuse(struct reader *in, struct object at, const char *key, const char *cause)
{
	return error_set(in->err, -EINVAL, "%s%s: %s", at.place, key, cause);
}

static void note(struct reader *in, enum oddity_kind kind, struct object at, const char *key)
{
	*APPEND(in->profile->oddities, in->profile->oddity_count) =
		(struct oddity){ kind, xasprintf("%s%s", at.place, key) };
}

/* Checks that the value is an object, and notes each key that is not among `keys`. */
static int open_object(struct reader *in, struct object at, const char *const *keys)
{
	if (!at.json)
		return 0;
	if (!json_object_is_type(at.json, json_type_object))
		return error_set(in->err, -EINVAL, "%.*s: must be an object",
				 (int)strlen(at.place) - 1, at.place);
	json_object_object_foreach(at.json, key, value) {
		bool known = false;
		TEXTS_EACH(name, keys)
			known |= strcasecmp(name, key) == 0;
		if (value && !known)
			note(in, ODD_UNKNOWN_KEY, at, key);
	}
	return 0;
}

static int member(struct reader *in, struct object at, const char *key, enum json_type type,
		  struct json_object **out)
{
	*out = NULL;
	if (!at.json)
		return 0;
	json_object_object_foreach(at.json, name, value)
		if (strcasecmp(name, key) == 0)
			*out = value;
	if (*out && !json_object_is_type(*out, type))
		return error_set(in->err, -EINVAL, "%s%s: must be of type %s, not %s", at.place,
				 key, json_type_to_name(type),
				 json_type_to_name(json_object_get_type(*out)));
	return 0;
}

/* An empty string counts as absent, as it does in Go. */
static int read_text(struct reader *in, struct object at, const char *key, const char **out)
{
	struct json_object *value;
	TRY(member(in, at, key, json_type_string, &value));
	const char *text = json_as_text(value);
	if (text && strlen(text) != (size_t)json_object_get_string_len(value))
		return refuse(in, at, key, "holds a NUL character");
	*out = text && *text ? text : NULL;
	return 0;
}

static int copy_text(struct reader *in, struct object at, const char *key, char **out)
{
	const char *text = NULL;
	TRY(read_text(in, at, key, &text));
	*out = xstrdup_or_null(text);
	return 0;
}

static int read_texts(struct reader *in, struct object at, const char *key, struct strv *out)
{
	struct json_object *list;
	TRY(member(in, at, key, json_type_array, &list));
	JSON_EACH(item, list) {
		if (!json_as_text(item))
			return refuse(in, at, key, "must hold only strings");
		strv_add(out, json_as_text(item));
	}
	return 0;
}

/* Returns 1 if the key was there. */
static int read_number(struct reader *in, struct object at, const char *key, uint64_t largest,
		       uint64_t *out)
{
	struct json_object *value;
	TRY(member(in, at, key, json_type_int, &value));
	if (!value)
		return 0;
	if (json_object_get_int64(value) < 0 || json_object_get_uint64(value) > largest)
		return error_set(in->err, -EINVAL, "%s%s: must be from 0 to %" PRIu64, at.place,
				 key, largest);
	*out = json_object_get_uint64(value);
	return 1;
}

static bool errno_from_name(const char *name, uint64_t *out)
{
	for (int number = 1; number < 256; number++) {
		if (text_equal(name, errno_name(number)) ||
		    (number == ENOTSUP && text_equal(name, "ENOTSUP"))) {
			*out = (uint64_t)number;
			return true;
		}
	}
	return text_to_u64(name, out) && *out <= LARGEST_ERRNO;
}

/* `keys` names the action, the errno as a number, and the errno as a name. */
static int read_action(struct reader *in, struct object at, const char *const keys[3],
		       uint32_t *out)
{
	const char *name = NULL, *errno_text = NULL;
	TRY(read_text(in, at, keys[0], &name));
	const struct action *action = action_find(name);
	if (!name)
		return refuse(in, at, keys[0], "is missing");
	if (!action)
		return error_set(in->err, -EINVAL, "%s%s: unknown action \"%s\"", at.place, keys[0],
				 name);

	uint64_t number = EPERM, named = 0;
	int numbered = read_number(in, at, keys[1], LARGEST_ERRNO, &number);
	TRY(numbered);
	TRY(read_text(in, at, keys[2], &errno_text));
	bool known = errno_text && errno_from_name(errno_text, &named);
	if (errno_text && !known && in->model->dialect.reads_errno_names)
		return refuse(in, at, keys[2], "is not an errno");
	if (errno_text && (!known || named != number))
		note(in, ODD_ERRNO_NAME, at, keys[2]);
	if (known && in->model->dialect.reads_errno_names)
		number = named;
	if (numbered && !action->takes_errno)
		note(in, ODD_STRAY_ERRNO, at, keys[1]);
	*out = action->kind | (action->takes_errno ? (uint32_t)number : 0);
	return 0;
}

static int read_condition(struct reader *in, struct object at, struct condition *out)
{
	uint64_t index = 0;
	const char *op = NULL;
	TRY(open_object(in, at, TEXTS("index", "value", "valueTwo", "op")));
	TRY(read_number(in, at, "index", ARGUMENT_COUNT - 1, &index));
	TRY(read_number(in, at, "value", UINT64_MAX, &out->value));
	TRY(read_number(in, at, "valueTwo", UINT64_MAX, &out->value_two));
	TRY(read_text(in, at, "op", &op));
	out->index = (unsigned)index;
	for (enum comparison known = 0; known < CMP_COUNT; known++) {
		out->op = known;
		if (text_equal(op, comparison_names[known]))
			return 0;
	}
	return error_set(in->err, -EINVAL, "%sop: unknown comparison \"%s\"", at.place,
			 op ? op : "");
}

static int read_scope(struct reader *in, struct object rule, const char *key,
		      struct rule_scope *out)
{
	AUTO(free) char *place = xasprintf("%s%s.", rule.place, key);
	struct object at = { NULL, place };
	TRY(member(in, rule, key, json_type_object, &at.json));
	TRY(open_object(in, at, TEXTS("arches", "caps", "minKernel")));
	TRY(read_texts(in, at, "arches", &out->arches));
	TRY(read_texts(in, at, "caps", &out->caps));
	TRY(copy_text(in, at, "minKernel", &out->min_kernel));
	if (!out->min_kernel || in->model->dialect.ignores_min_kernel)
		return 0;

	const char *digits = "0123456789", *dot = out->min_kernel + strspn(out->min_kernel, digits);
	if (dot == out->min_kernel || *dot != '.' || !dot[1] || dot[1 + strspn(dot + 1, digits)])
		return refuse(in, at, "minKernel", "must look like \"4.8\"");
	return 0;
}

static int read_rule(struct reader *in, struct object at, struct rule *rule)
{
	const char *legacy = NULL;
	TRY(open_object(in, at,
			TEXTS("name", "names", "action", "args", "comment", "includes", "excludes",
			      "errnoRet", "errno")));
	TRY(read_text(in, at, "name", &legacy));
	TRY(read_texts(in, at, "names", &rule->names));
	if (legacy && rule->names.count)
		return refuse(in, at, "name", "cannot stand beside names");
	if (legacy)
		note(in, ODD_LEGACY_NAME, at, "name");
	strv_add(&rule->names, legacy);

	TRY(read_action(in, at, (const char *[]){ "action", "errnoRet", "errno" }, &rule->action));
	TRY(copy_text(in, at, "comment", &rule->comment));
	TRY(read_scope(in, at, "includes", &rule->includes));
	TRY(read_scope(in, at, "excludes", &rule->excludes));

	struct json_object *args;
	TRY(member(in, at, "args", json_type_array, &args));
	JSON_EACH(item, args) {
		AUTO(free) char *place = xasprintf("%sargs[%zu].", at.place, item_index);
		TRY(read_condition(in, (struct object){ item, place },
				   APPEND(rule->conditions, rule->condition_count)));
	}

	in->names += (rule->names.count + !rule->names.count) *
		     (rule_repeats_argument(rule) ? rule->condition_count : 1);
	if (in->names > PROFILE_NAME_LIMIT)
		return error_set(in->err, -EFBIG, "more than the limit of %d syscall entries",
				 PROFILE_NAME_LIMIT);
	return 0;
}

static int read_architectures(struct reader *in, struct object top)
{
	struct strv *list = &in->profile->architectures;
	struct json_object *map;
	TRY(read_texts(in, top, "architectures", list));
	TRY(member(in, top, "archMap", json_type_array, &map));
	if (list->count && json_length(map))
		return refuse(in, top, "archMap", "cannot stand beside architectures");
	if (json_length(map))
		note(in, ODD_ARCH_MAP, top, "archMap");

	JSON_EACH(item, map) {
		AUTO(free) char *place = xasprintf("archMap[%zu].", item_index);
		struct object at = { item, place };
		const char *name = NULL;
		AUTO(strv_free) struct strv others = {};
		TRY(open_object(in, at, TEXTS("architecture", "subArchitectures")));
		TRY(read_text(in, at, "architecture", &name));
		TRY(read_texts(in, at, "subArchitectures", &others));
		if (!list->count &&
		    text_equal(name, abis[abis[in->model->abi].host].profile_name)) {
			strv_add(list, name);
			strv_append(list, &others);
		}
	}
	return 0;
}

static int read_profile(struct reader *in, struct object top)
{
	struct profile *profile = in->profile;
	if (!json_object_is_type(top.json, json_type_object))
		return error_set(in->err, -EINVAL, "a profile must be a JSON object");
	TRY(open_object(in, top,
			TEXTS("defaultAction", "defaultErrnoRet", "defaultErrno", "architectures",
			      "archMap", "flags", "listenerPath", "listenerMetadata", "syscalls")));

	const char *default_name = NULL;
	struct json_object *rules;
	TRY(read_text(in, top, "defaultAction", &default_name));
	TRY(member(in, top, "syscalls", json_type_array, &rules));
	profile->unconfined = !default_name && !json_length(rules);
	if (profile->unconfined)
		return 0;

	TRY(read_action(in, top,
			(const char *[]){ "defaultAction", "defaultErrnoRet", "defaultErrno" },
			&profile->default_action));
	TRY(read_architectures(in, top));
	TRY(read_texts(in, top, "flags", &profile->flags));
	TRY(copy_text(in, top, "listenerPath", &profile->listener_path));
	TRY(copy_text(in, top, "listenerMetadata", &profile->listener_metadata));
	JSON_EACH(item, rules) {
		AUTO(free) char *place = xasprintf("syscalls[%zu].", item_index);
		TRY(read_rule(in, (struct object){ item, place },
			      profile_add_rule(profile, NULL, 0, NULL, 0)));
	}
	return 0;
}

int profile_parse(const char *text, size_t length, const struct engine_model *model,
		  struct profile **out, struct error *err)
{
	AUTO(json_object_put) struct json_object *root = NULL;
	int r = json_parse(text, length, JSON_STRICT, &root, err);
	if (r == -EINVAL)
		return error_set(err, r, "%s (Docker and Podman reject such a file)", err->text);
	TRY(r);

	AUTO(profile_free) struct profile *profile = profile_new(SECCOMP_RET_ALLOW);
	struct reader in = { profile, model, err };
	TRY(read_profile(&in, (struct object){ root, "" }));
	*out = MOVE(profile);
	return 0;
}

int profile_load(const char *path, const struct engine_model *model, struct profile **out,
		 struct error *err)
{
	AUTO(buf_free) struct buf text = {};
	TRY(file_read(path, PROFILE_SIZE_LIMIT, &text, err));
	int r = profile_parse(buf_text(&text), text.length, model, out, err);
	return r < 0 ? error_wrap(err, r, "%s", path) : 0;
}

int profile_read_text(const char *path, char **out, struct error *err)
{
	AUTO(buf_free) struct buf text = {};
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(file_read(path, PROFILE_SIZE_LIMIT, &text, err));
	if (profile_parse(buf_text(&text), text.length, &ENGINE_MODEL_NATIVE, &profile, err) < 0)
		return error_wrap(err, -EINVAL, "%s", path);
	*out = buf_take(&text);
	return 0;
}
