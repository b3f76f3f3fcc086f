/* Writes a profile. One without scopes comes out as the OCI runtime specification has it. */
#include "base/json.h"
#include "profile/seccomp/profile.h"

static void set_list(struct json_object *object, const char *key, const struct strv *list)
{
	if (list->count)
		json_set(object, key, json_texts(list));
}

static void set_optional(struct json_object *object, const char *key, const char *text)
{
	if (text)
		json_set_text(object, key, text);
}

static void set_action(struct json_object *object, const char *key, const char *errno_key,
		       uint32_t verdict)
{
	const struct action *action = action_of(verdict);
	json_set_text(object, key, action->profile_name);
	if (action->takes_errno)
		json_set_int(object, errno_key, verdict & SECCOMP_RET_DATA);
}

static void set_scope(struct json_object *rule, const char *key, const struct rule_scope *scope)
{
	if (!scope->arches.count && !scope->caps.count && !scope->min_kernel)
		return;
	struct json_object *object = json_set_object(rule, key);
	set_list(object, "arches", &scope->arches);
	set_list(object, "caps", &scope->caps);
	set_optional(object, "minKernel", scope->min_kernel);
}

static struct json_object *rule_to_json(const struct rule *rule)
{
	struct json_object *object = json_object_new_object();
	json_set(object, "names", json_texts(&rule->names));
	set_action(object, "action", "errnoRet", rule->action);

	struct json_object *args = rule->condition_count ? json_set_array(object, "args") : NULL;
	for (size_t i = 0; i < rule->condition_count; i++) {
		const struct condition *condition = &rule->conditions[i];
		struct json_object *arg = json_push(args, json_object_new_object());
		json_set_int(arg, "index", condition->index);
		json_set(arg, "value", json_object_new_uint64(condition->value));
		if (condition->op == CMP_MASKED_EQ)
			json_set(arg, "valueTwo", json_object_new_uint64(condition->value_two));
		json_set_text(arg, "op", comparison_names[condition->op]);
	}
	set_optional(object, "comment", rule->comment);
	set_scope(object, "includes", &rule->includes);
	set_scope(object, "excludes", &rule->excludes);
	return object;
}

struct json_object *profile_to_json(const struct profile *profile)
{
	struct json_object *root = json_object_new_object();
	set_action(root, "defaultAction", "defaultErrnoRet", profile->default_action);
	set_list(root, "architectures", &profile->architectures);
	set_list(root, "flags", &profile->flags);
	set_optional(root, "listenerPath", profile->listener_path);
	set_optional(root, "listenerMetadata", profile->listener_metadata);
	struct json_object *rules = json_set_array(root, "syscalls");
	for (size_t i = 0; i < profile->rule_count; i++)
		json_push(rules, rule_to_json(&profile->rules[i]));
	return root;
}

char *profile_to_text(const struct profile *profile)
{
	AUTO(json_object_put) struct json_object *root = profile_to_json(profile);
	return json_pretty(root);
}
