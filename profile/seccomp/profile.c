#include "profile/seccomp/profile.h"

#include "base/alloc.h"
#include "base/text.h"

#include <inttypes.h>

const char *const comparison_names[CMP_COUNT] = {
	"SCMP_CMP_NE", "SCMP_CMP_LT", "SCMP_CMP_LE",	    "SCMP_CMP_EQ",
	"SCMP_CMP_GE", "SCMP_CMP_GT", "SCMP_CMP_MASKED_EQ",
};

struct profile *profile_new(uint32_t default_action)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));
	profile->default_action = default_action;
	return profile;
}

static void scope_free(struct rule_scope *scope)
{
	strv_free(&scope->arches);
	strv_free(&scope->caps);
	free(scope->min_kernel);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	for (size_t i = 0; i < profile->rule_count; i++) {
		struct rule *rule = &profile->rules[i];
		strv_free(&rule->names);
		scope_free(&rule->includes);
		scope_free(&rule->excludes);
		free(rule->conditions);
		free(rule->comment);
	}
	for (size_t i = 0; i < profile->oddity_count; i++)
		free(profile->oddities[i].place);
	strv_free(&profile->architectures);
	strv_free(&profile->flags);
	free(profile->listener_path);
	free(profile->listener_metadata);
	free(profile->rules);
	free(profile->oddities);
	free(profile);
}

struct rule *profile_add_rule(struct profile *profile, const char *name, uint32_t action,
			      const struct condition *conditions, size_t condition_count)
{
	struct rule *rule = APPEND(profile->rules, profile->rule_count);
	rule->source = profile->rule_count - 1;
	rule->action = action;
	strv_add(&rule->names, name);
	for (size_t i = 0; i < condition_count; i++)
		*APPEND(rule->conditions, rule->condition_count) = conditions[i];
	return rule;
}

static void scope_copy(struct rule_scope *to, const struct rule_scope *from)
{
	strv_append(&to->arches, &from->arches);
	strv_append(&to->caps, &from->caps);
	to->min_kernel = xstrdup_or_null(from->min_kernel);
}

struct rule *profile_copy_rule(struct profile *profile, const struct rule *like)
{
	struct rule *rule = profile_add_rule(profile, NULL, like->action, like->conditions,
					     like->condition_count);
	scope_copy(&rule->includes, &like->includes);
	scope_copy(&rule->excludes, &like->excludes);
	rule->comment = xstrdup_or_null(like->comment);
	return rule;
}

struct profile *profile_copy_header(const struct profile *profile)
{
	struct profile *copy = profile_new(profile->default_action);
	copy->unconfined = profile->unconfined;
	strv_append(&copy->architectures, &profile->architectures);
	strv_append(&copy->flags, &profile->flags);
	copy->listener_path = xstrdup_or_null(profile->listener_path);
	copy->listener_metadata = xstrdup_or_null(profile->listener_metadata);
	return copy;
}

struct profile *profile_select(const struct profile *profile, const struct engine_model *model)
{
	struct profile *selected = profile_copy_header(profile);
	for (size_t i = 0; i < profile->rule_count; i++) {
		const struct rule *rule = &profile->rules[i];
		if (rule_applies(rule, model) && rule->names.count)
			strv_append(&profile_add_rule(selected, NULL, rule->action,
						      rule->conditions, rule->condition_count)
					     ->names,
				    &rule->names);
	}
	return selected;
}

struct profile *profile_resolve(const struct profile *profile, const struct engine_model *model)
{
	struct profile *resolved = profile_copy_header(profile);
	for (size_t i = 0; i < profile->rule_count; i++) {
		const struct rule *rule = &profile->rules[i];
		if (!rule_applies(rule, model) || rule->action == profile->default_action ||
		    !rule->names.count)
			continue;

		size_t count = rule->condition_count;
		if (model->runtime == RUNTIME_CRUN && count > ARGUMENT_COUNT)
			count = ARGUMENT_COUNT;
		bool split = rule_repeats_argument(rule);
		for (size_t piece = 0; piece < (split ? count : 1); piece++) {
			struct rule *copy = profile_add_rule(
				resolved, NULL, rule->action,
				count ? &rule->conditions[piece] : NULL, split ? 1 : count);
			strv_append(&copy->names, &rule->names);
			copy->source = rule->source;
		}
	}
	return resolved;
}

bool profile_covers(const struct profile *profile, enum abi abi)
{
	return profile->unconfined || abis[abi].host == abi ||
	       strv_contains(&profile->architectures, abis[abi].profile_name);
}

static bool scope_is_empty(const struct rule_scope *scope)
{
	return !scope->arches.count && !scope->caps.count && !scope->min_kernel;
}

bool rule_has_scope(const struct rule *rule)
{
	return !scope_is_empty(&rule->includes) || !scope_is_empty(&rule->excludes);
}

bool rule_repeats_argument(const struct rule *rule)
{
	unsigned seen = 0;
	for (size_t i = 0; i < rule->condition_count; i++) {
		if (seen & 1U << rule->conditions[i].index)
			return true;
		seen |= 1U << rule->conditions[i].index;
	}
	return false;
}

static bool same_texts(const struct strv *a, const struct strv *b)
{
	bool same = a->count == b->count;
	for (size_t i = 0; same && i < a->count; i++)
		same = text_equal(a->items[i], b->items[i]);
	return same;
}

static bool same_scope(const struct rule_scope *a, const struct rule_scope *b)
{
	return same_texts(&a->arches, &b->arches) && same_texts(&a->caps, &b->caps) &&
	       text_equal(a->min_kernel, b->min_kernel);
}

bool rule_same_effect(const struct rule *a, const struct rule *b)
{
	bool same = a->action == b->action && a->condition_count == b->condition_count;
	for (size_t i = 0; same && i < a->condition_count; i++)
		same = condition_equal(&a->conditions[i], &b->conditions[i]);
	return same && same_scope(&a->includes, &b->includes) &&
	       same_scope(&a->excludes, &b->excludes);
}

bool condition_equal(const struct condition *a, const struct condition *b)
{
	return a->index == b->index && a->op == b->op && a->value == b->value &&
	       (a->op != CMP_MASKED_EQ || a->value_two == b->value_two);
}

bool condition_holds(const struct condition *condition, uint64_t argument)
{
	switch (condition->op) {
	case CMP_NE:
		return argument != condition->value;
	case CMP_LT:
		return argument < condition->value;
	case CMP_LE:
		return argument <= condition->value;
	case CMP_EQ:
		return argument == condition->value;
	case CMP_GE:
		return argument >= condition->value;
	case CMP_GT:
		return argument > condition->value;
	default:
		/* libseccomp masks the expected value too. */
		return ((argument ^ condition->value_two) & condition->value) == 0;
	}
}

bool rule_matches(const struct rule *rule, const char *name, const uint64_t args[ARGUMENT_COUNT])
{
	bool matches = strv_contains(&rule->names, name);
	for (size_t i = 0; matches && i < rule->condition_count; i++)
		matches = condition_holds(&rule->conditions[i], args[rule->conditions[i].index]);
	return matches;
}

char *rule_text(const struct rule *rule)
{
	static const char *const signs[] = { "!=", "<", "<=", "==", ">=", ">" };
	AUTO(free) char *verdict = verdict_text(rule->action);
	const char *joint = rule_repeats_argument(rule) ? "or" : "and";
	struct buf text = {};
	buf_puts(&text, verdict);
	for (size_t i = 0; i < rule->condition_count; i++) {
		const struct condition *test = &rule->conditions[i];
		buf_printf(&text, " %s arg%u ", i ? joint : "if", test->index);
		if (test->op == CMP_MASKED_EQ)
			buf_printf(&text, "& %#" PRIx64 " == %#" PRIx64, test->value,
				   test->value_two);
		else
			buf_printf(&text, "%s %" PRIu64, signs[test->op], test->value);
	}
	return buf_take(&text);
}
