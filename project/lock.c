#include "project/lock.h"

#include "base/alloc.h"
#include "base/digest.h"
#include "base/json.h"
#include "base/text.h"

#include <sys/socket.h>

void lock_free(struct lock *lock)
{
	if (!lock)
		return;
	for (size_t i = 0; i < lock->tool_count; i++) {
		free(lock->tools[i].name);
		usage_free(&lock->tools[i].usage);
		strv_free(&lock->tools[i].programs);
		if (lock->tools[i].own_reach)
			reach_free(lock->tools[i].own_reach);
		free(lock->tools[i].own_reach);
	}
	free(lock->tools);
	free(lock->reference);
	free(lock->identity);
	free(lock->platform);
	strv_free(&lock->layers);
	strv_free(&lock->digests);
	free(lock);
}

const struct locked_tool *lock_tool(const struct lock *lock, const char *tool)
{
	for (size_t i = 0; lock && i < lock->tool_count; i++)
		if (text_equal(lock->tools[i].name, tool))
			return &lock->tools[i];
	return NULL;
}

const struct usage *lock_usage(const struct lock *lock, const char *tool)
{
	const struct locked_tool *found = lock_tool(lock, tool);
	return found ? &found->usage : NULL;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct locked_tool *)a)->name, ((const struct locked_tool *)b)->name);
}

static bool is_by_chance(const struct sighting *seen)
{
	return seen->row && (seen->row->traits & BY_CHANCE);
}

static struct reach *new_reach(struct locked_tool *tool)
{
	tool->reach = tool->own_reach = xcalloc(1, sizeof(*tool->own_reach));
	return tool->own_reach;
}

void lock_add_tool(struct lock *lock, const char *name, const struct strv *programs,
		   const struct recorded_tool *recorded, const struct lock *previous)
{
	const struct usage *usage = &recorded->usage;
	bool same_image = previous && text_equal(previous->identity, lock->identity);
	const struct usage *before = same_image ? lock_usage(previous, name) : NULL;
	struct locked_tool *tool = APPEND(lock->tools, lock->tool_count);
	tool->name = xstrdup(name);
	tool->starts_programs = recorded->starts_programs;
	STRV_EACH(program, programs)
		strv_add_unique(&tool->programs, program);
	strv_sort(&tool->programs);
	if (!lock->exact)
		reach_merge(new_reach(tool), &recorded->reach);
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
		json_set_text(object, "look_up", sighting->value == AF_UNIX ? "nscd" : "audit");
	json_set_text(object, "program", sighting->program);
	json_set(object, "stack", json_texts(&sighting->stack));
	return object;
}

struct json_object *reached_to_json(const struct sighting *reached)
{
	struct json_object *object = sighting_to_json(reached);
	if (!reached->value)
		json_object_object_del(object, "argument");
	if (reached->on_demand)
		json_set_bool(object, "on_demand", true);
	json_set(object, "chain", json_object_get(json_get(object, "stack")));
	json_object_object_del(object, "stack");
	return object;
}

/* Without the calls that every profile has. */
static struct json_object *reach_to_json(const struct reach *reach)
{
	struct json_object *object = json_object_new_object();
	json_set(object, "unbounded", json_texts(&reach->unbounded));
	if (reach->compat)
		json_set_bool(object, "compat", true);
	struct json_object *calls = json_set_array(object, "calls");
	for (size_t i = 0; i < reach->calls.count; i++)
		if (!is_by_chance(&reach->calls.items[i]))
			json_push(calls, reached_to_json(&reach->calls.items[i]));
	return object;
}

/* Tools often share an entrypoint and nothing else. The later ones then name the first. */
static void set_reach(struct json_object *tools, const struct locked_tool *tool,
		      struct json_object *written)
{
	struct json_object *reach = reach_to_json(tool->reach);
	struct digest key = digest_of(json_compact(reach), strlen(json_compact(reach)));
	const char *first = json_get_text(written, key.hex);
	if (first)
		json_object_put(reach);
	else
		json_set_text(written, key.hex, tool->name);
	json_set(json_get(tools, tool->name), "reach", first ? json_text(first) : reach);
}

char *lock_to_text(const struct lock *lock)
{
	AUTO(json_object_put) struct json_object *root = json_object_new_object();
	json_set_int(root, "format", lock->lacks_reach ? 1 : LOCK_FORMAT);
	struct json_object *image = json_set_object(root, "image");
	json_set_text(image, "reference", lock->reference);
	json_set_text(image, "identity", lock->identity);
	json_set_text(image, "platform", lock->platform);
	json_set(image, "digests", json_texts(&lock->digests));
	json_set(image, "layers", json_texts(&lock->layers));
	json_set_bool(root, "exact", lock->exact);

	struct json_object *tools = json_set_object(root, "tools");
	AUTO(json_object_put) struct json_object *written = json_object_new_object();
	for (size_t i = 0; i < lock->tool_count; i++) {
		const struct usage *usage = &lock->tools[i].usage;
		struct json_object *tool = json_set_object(tools, lock->tools[i].name);
		json_set_bool(tool, "starts_programs", lock->tools[i].starts_programs);
		if (lock->tools[i].programs.count)
			json_set(tool, "programs", json_texts(&lock->tools[i].programs));
		struct json_object *calls = json_set_array(tool, "calls");
		struct json_object *denied = json_set_array(tool, "denied");
		for (size_t k = 0; k < usage->count; k++)
			json_push(sighting_denied(&usage->items[k]) ? denied : calls,
				  sighting_to_json(&usage->items[k]));
		if (lock->tools[i].reach)
			set_reach(tools, &lock->tools[i], written);
	}
	return json_pretty(root);
}

enum list {
	LIST_CALLS,
	LIST_DENIED,
	LIST_REACH,
};

static int read_sighting(struct json_object *entry, enum abi host, enum list list,
			 struct usage *usage, struct error *err)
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
		if ((argument || list != LIST_REACH) &&
		    !json_object_is_type(argument, json_type_int))
			return error_set(err, -EINVAL, "%s lacks its argument", seen.row->name);
		seen.value =
			(uint32_t)json_object_get_int64(argument) & argument_of(seen.row)->mask;
		seen.call.args[argument_of(seen.row)->index] = seen.value;
	}
	uint32_t refusal = (uint32_t)(seen.row ? syscall_denial(seen.row) : ENOSYS);
	seen.verdict = list == LIST_DENIED ? SECCOMP_RET_ERRNO | refusal : SECCOMP_RET_ALLOW;
	seen.look_up = json_get(entry, "look_up") != NULL;
	seen.on_demand = json_object_get_boolean(json_get(entry, "on_demand"));
	seen.program = xstrdup_or_null(json_get_text(entry, "program"));
	json_get_texts(entry, list == LIST_REACH ? "chain" : "stack", &seen.stack);
	usage_add(usage, &seen);
	sighting_free(&seen);
	return 0;
}

static int read_list(const struct lock *lock, struct json_object *parent, enum list list,
		     struct usage *usage, struct error *err)
{
	const char *key = list == LIST_DENIED ? "denied" : "calls";
	struct json_object *entries = json_get(parent, key);
	if (!json_object_is_type(entries, json_type_array))
		return error_set(err, -EINVAL, "%s: must be a list", key);
	JSON_EACH(entry, entries)
		if (read_sighting(entry, lock->abi, list, usage, err) < 0)
			return error_wrap(err, -EINVAL, "%s[%zu]", key, entry_index);
	return 0;
}

static int read_reach(const struct lock *lock, struct json_object *json, struct locked_tool *tool,
		      struct error *err)
{
	if (!json_object_is_type(json_get(json, "unbounded"), json_type_array))
		return error_set(err, -EINVAL, "reach.unbounded: must be a list");
	struct reach *reach = new_reach(tool);
	json_get_texts(json, "unbounded", &reach->unbounded);
	reach->compat = json_object_get_boolean(json_get(json, "compat"));
	return read_list(lock, json, LIST_REACH, &reach->calls, err) < 0
		       ? error_set(err, -EINVAL, "reach.%s", err->text)
		       : 0;
}

static int read_tool(struct lock *lock, const char *name, struct json_object *json,
		     struct error *err)
{
	struct locked_tool *tool = APPEND(lock->tools, lock->tool_count);
	tool->name = xstrdup(name);
	TRY(read_list(lock, json, LIST_CALLS, &tool->usage, err));
	TRY(read_list(lock, json, LIST_DENIED, &tool->usage, err));
	/* Format 1 does not say who ran what, so any new process may have been another program. */
	for (size_t i = 0; lock->lacks_reach && i < tool->usage.count; i++) {
		const struct sighting *seen = &tool->usage.items[i];
		tool->starts_programs |= seen->row && !sighting_denied(seen) &&
					 argument_ability(seen->row, seen->value) == PROCESSES;
	}
	if (lock->lacks_reach)
		return 0;

	struct json_object *starts = json_get(json, "starts_programs"),
			   *reach = json_get(json, "reach");
	if (!json_object_is_type(starts, json_type_boolean))
		return error_set(err, -EINVAL, "starts_programs: must be true or false");
	tool->starts_programs = json_object_get_boolean(starts);
	json_get_texts(json, "programs", &tool->programs);
	return lock->exact || json_as_text(reach) ? 0 : read_reach(lock, reach, tool, err);
}

static int share_reaches(struct lock *lock, struct json_object *tools, struct error *err)
{
	for (size_t i = 0; !lock->exact && !lock->lacks_reach && i < lock->tool_count; i++) {
		struct locked_tool *tool = &lock->tools[i];
		const char *name = json_get_text(json_get(tools, tool->name), "reach");
		const struct locked_tool *owner = name ? lock_tool(lock, name) : tool;
		if (!owner || !owner->own_reach)
			return error_set(err, -EINVAL, "tools.%s.reach: no tool \"%s\" holds one",
					 tool->name, name);
		tool->reach = owner->own_reach;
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
	lock->lacks_reach = json_object_get_int(format) == 1;
	TRY(read_image(lock, json_get(root, "image"), err));
	json_object_object_foreach(tools, name, tool)
		if (read_tool(lock, name, tool, err) < 0)
			return error_set(err, -EINVAL, "tools.%s.%s", name, err->text);
	TRY(share_reaches(lock, tools, err));
	*out = MOVE(lock);
	return 0;
}
