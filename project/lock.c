#include "project/lock.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

void lock_free(struct lock *lock)
{
	if (!lock)
		return;
	for (size_t i = 0; i < lock->tool_count; i++) {
		free(lock->tools[i].name);
		usage_free(&lock->tools[i].usage);
	}
	free(lock->tools);
	free(lock->reference);
	free(lock->identity);
	free(lock->platform);
	strv_free(&lock->layers);
	strv_free(&lock->digests);
	free(lock);
}

const struct usage *lock_usage(const struct lock *lock, const char *tool)
{
	for (size_t i = 0; lock && i < lock->tool_count; i++)
		if (text_equal(lock->tools[i].name, tool))
			return &lock->tools[i].usage;
	return NULL;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct locked_tool *)a)->name, ((const struct locked_tool *)b)->name);
}

static bool is_by_chance(const struct sighting *seen)
{
	return seen->row && (seen->row->traits & BY_CHANCE);
}

void lock_add_tool(struct lock *lock, const char *name, const struct usage *usage,
		   const struct lock *previous)
{
	bool same_image = previous && text_equal(previous->identity, lock->identity);
	const struct usage *before = same_image ? lock_usage(previous, name) : NULL;
	struct locked_tool *tool = APPEND(lock->tools, lock->tool_count);
	tool->name = xstrdup(name);
	bool shows_compat = false;
	for (size_t i = 0; i < usage->count; i++)
		shows_compat |=
			usage->items[i].call.abi != lock->abi && !is_by_chance(&usage->items[i]);
	for (size_t i = 0; i < usage->count; i++) {
		const struct sighting *seen = &usage->items[i];
		/* It stays if nothing else shows that the tool runs 32-bit code. */
		if (is_by_chance(seen) && (shows_compat || seen->call.abi == lock->abi))
			continue;
		const struct sighting *old = before ? usage_find(before, seen) : NULL;
		usage_add(&tool->usage,
			  old && text_equal(old->program, seen->program) ? old : seen);
	}
	array_sort(lock->tools, lock->tool_count, sizeof(*lock->tools), by_name);
}

struct json_object *sighting_to_json(const struct sighting *sighting)
{
	struct json_object *object = json_object_new_object();
	AUTO(free) char *name = sighting_name(sighting);
	enum abi abi = sighting->call.abi;
	json_set_text(object, "syscall", name);
	if (!sighting->row)
		json_set_int(object, "number", sighting->call.number);
	if (abi != abis[abi].host)
		json_set_text(object, "abi", abis[abi].name);
	if (argument_of(sighting->row)->mask) {
		AUTO(free) char *meaning = argument_text(sighting->row, sighting->value);
		json_set_int(object, "argument", sighting->value);
		if (meaning[0] > '9')
			json_set_text(object, "meaning", meaning);
	}
	if (sighting->look_up)
		json_set_text(object, "look_up", "nscd");
	json_set_text(object, "program", sighting->program);
	json_set(object, "stack", json_texts(&sighting->stack));
	return object;
}

char *lock_to_text(const struct lock *lock)
{
	AUTO(json_object_put) struct json_object *root = json_object_new_object();
	json_set_int(root, "format", LOCK_FORMAT);
	struct json_object *image = json_set_object(root, "image");
	json_set_text(image, "reference", lock->reference);
	json_set_text(image, "identity", lock->identity);
	json_set_text(image, "platform", lock->platform);
	json_set(image, "digests", json_texts(&lock->digests));
	json_set(image, "layers", json_texts(&lock->layers));
	json_set_bool(root, "exact", lock->exact);

	struct json_object *tools = json_set_object(root, "tools");
	for (size_t i = 0; i < lock->tool_count; i++) {
		const struct usage *usage = &lock->tools[i].usage;
		struct json_object *tool = json_set_object(tools, lock->tools[i].name);
		struct json_object *calls = json_set_array(tool, "calls");
		struct json_object *denied = json_set_array(tool, "denied");
		for (size_t k = 0; k < usage->count; k++)
			json_push(sighting_denied(&usage->items[k]) ? denied : calls,
				  sighting_to_json(&usage->items[k]));
	}
	return json_pretty(root);
}

static int read_sighting(struct json_object *entry, enum abi host, bool denied, struct usage *usage,
			 struct error *err)
{
	const char *name = json_get_text(entry, "syscall"), *abi = json_get_text(entry, "abi");
	struct sighting seen = { .call.abi = host };
	if (abi && (!abi_find(abi, &seen.call.abi) || abis[seen.call.abi].host != host))
		return error_set(err, -EINVAL, "unknown abi \"%s\"", abi);
	if (json_get(entry, "number"))
		seen.call.number = (uint32_t)json_object_get_int64(json_get(entry, "number"));
	else if (!name || !abi_call_number(seen.call.abi, name, &seen.call.number))
		return error_set(err, -EINVAL, "unknown syscall \"%s\"", name ? name : "");

	sighting_identify(&seen);
	if (argument_of(seen.row)->mask) {
		struct json_object *argument = json_get(entry, "argument");
		if (!json_object_is_type(argument, json_type_int))
			return error_set(err, -EINVAL, "%s lacks its argument", seen.row->name);
		seen.value =
			(uint32_t)json_object_get_int64(argument) & argument_of(seen.row)->mask;
		seen.call.args[argument_of(seen.row)->index] = seen.value;
	}
	uint32_t refusal = (uint32_t)(seen.row ? syscall_denial(seen.row) : ENOSYS);
	seen.verdict = denied ? SECCOMP_RET_ERRNO | refusal : SECCOMP_RET_ALLOW;
	seen.look_up = json_get(entry, "look_up") != NULL;
	seen.program = xstrdup_or_null(json_get_text(entry, "program"));
	json_get_texts(entry, "stack", &seen.stack);
	usage_add(usage, &seen);
	sighting_free(&seen);
	return 0;
}

static int read_tool(struct lock *lock, const char *name, struct json_object *json,
		     struct error *err)
{
	static const char *const lists[] = { "calls", "denied" };
	struct locked_tool *tool = APPEND(lock->tools, lock->tool_count);
	tool->name = xstrdup(name);
	for (size_t i = 0; i < COUNT(lists); i++) {
		struct json_object *list = json_get(json, lists[i]);
		if (!json_object_is_type(list, json_type_array))
			return error_set(err, -EINVAL, "tools.%s.%s: must be a list", name,
					 lists[i]);
		JSON_EACH(entry, list)
			if (read_sighting(entry, lock->abi, i == 1, &tool->usage, err) < 0)
				return error_wrap(err, -EINVAL, "tools.%s.%s[%zu]", name, lists[i],
						  entry_index);
	}
	return 0;
}

static int read_image(struct lock *lock, struct json_object *image, struct error *err)
{
	lock->reference = xstrdup_or_null(json_get_text(image, "reference"));
	lock->identity = xstrdup_or_null(json_get_text(image, "identity"));
	lock->platform = xstrdup_or_null(json_get_text(image, "platform"));
	json_get_texts(image, "layers", &lock->layers);
	json_get_texts(image, "digests", &lock->digests);
	if (!lock->reference || !lock->identity || !lock->platform)
		return error_set(err, -EINVAL, "image: needs reference, identity and platform");
	const char *machine = text_after(lock->platform, "linux/");
	if (!machine || !abi_find(machine, &lock->abi))
		return error_set(err, -EINVAL, "image.platform: \"%s\" is not supported",
				 lock->platform);
	lock->abi = abis[lock->abi].host;
	return 0;
}

int lock_parse(const char *text, size_t length, struct lock **out, struct error *err)
{
	AUTO(json_object_put) struct json_object *root = NULL;
	TRY(json_parse(text, length, JSON_TYPED, &root, err));
	struct json_object *format = json_get(root, "format"), *tools = json_get(root, "tools");
	if (!json_object_is_type(format, json_type_int) || json_object_get_int(format) < 1)
		return error_set(
			err, -EINVAL,
			"format: missing or not a whole number, so this is not a snug lock");
	if (json_object_get_int(format) > LOCK_FORMAT)
		return error_set(
			err, -ENOTSUP,
			"format %d is newer than the %d that this snug reads; upgrade snug",
			json_object_get_int(format), LOCK_FORMAT);
	if (!json_object_is_type(tools, json_type_object))
		return error_set(err, -EINVAL, "tools: must be an object");
	if (!json_object_is_type(json_get(root, "exact"), json_type_boolean))
		return error_set(err, -EINVAL, "exact: must be true or false");

	AUTO(lock_free) struct lock *lock = xcalloc(1, sizeof(*lock));
	lock->exact = json_object_get_boolean(json_get(root, "exact"));
	TRY(read_image(lock, json_get(root, "image"), err));
	json_object_object_foreach(tools, name, tool)
		TRY(read_tool(lock, name, tool, err));
	*out = MOVE(lock);
	return 0;
}
