#include "profile/seccomp/merge.h"

#include "base/alloc.h"
#include "base/text.h"
#include "profile/seccomp/diff.h"
#include "profile/seccomp/region.h"

struct merge {
	const struct profile *inputs[2];
	struct filter *filters[2];
	const struct engine_model *model;
	bool intersect;
	struct strv names;
	struct strv separated; /* calls whose overlapping rules libseccomp got wrong */
	struct strv dropped; /* architectures */
};

static void merge_free(struct merge *merge)
{
	filter_free(merge->filters[0]);
	filter_free(merge->filters[1]);
	strv_free(&merge->names);
	strv_free(&merge->separated);
	strv_free(&merge->dropped);
}
AUTO_VALUE(struct merge, merge_free)

/* The first rule from *at on that names the call. */
static const struct rule *next_rule(const struct profile *profile, const char *name, size_t *at)
{
	while (*at < profile->rule_count)
		if (strv_contains(&profile->rules[(*at)++].names, name))
			return &profile->rules[*at - 1];
	return NULL;
}

/* Adds the name to a rule like `like`, sharing one where that keeps the call's rules in order. */
static void place(struct profile *result, const char *name, const struct rule *like)
{
	struct rule *home = NULL;
	for (size_t i = result->rule_count; !home && i-- > 0;) {
		struct rule *rule = &result->rules[i];
		bool same = rule_same_effect(rule, like);
		if (strv_contains(&rule->names, name) && !same)
			break;
		home = same ? rule : NULL;
	}
	strv_add_unique(&(home ? home : profile_copy_rule(result, like))->names, name);
}

static bool treated_alike(const struct merge *merge, const char *name)
{
	bool same_default = merge->inputs[0]->default_action == merge->inputs[1]->default_action;
	for (size_t left = 0, right = 0; same_default;) {
		const struct rule *a = next_rule(merge->inputs[0], name, &left);
		const struct rule *b = next_rule(merge->inputs[1], name, &right);
		if (!a || !b || !rule_same_effect(a, b))
			return !a && !b;
	}
	return false;
}

/*
 * The arguments for which a resolved profile allows the call, or for which it does not.
 * `*refusal` is set to the answer of a refusing rule, if there is one.
 */
static void find_region(const struct profile *profile, const char *name, bool allowed,
			struct region *out, uint32_t *refusal)
{
	static const struct term everything;
	AUTO(region_free) struct region others = {};
	const struct rule *rule;
	for (size_t at = 0; (rule = next_rule(profile, name, &at));) {
		struct term term = term_of_rule(rule);
		/* The first rule without conditions overrides all others. */
		if (!rule->condition_count) {
			region_free(out);
			region_free(&others);
			at = profile->rule_count;
		}
		region_add(verdict_allows(rule->action) == allowed ? out : &others, &term);
		if (!verdict_allows(rule->action) && verdict_errno(*refusal) != ENOSYS)
			*refusal = rule->action;
	}
	if (verdict_allows(profile->default_action) == allowed) {
		AUTO(region_free) struct region rest = {};
		region_add(&rest, &everything);
		region_subtract(&rest, &others);
		region_unite(out, &rest);
	}
}

static void place_region(struct profile *result, const char *name, const struct region *region,
			 uint32_t action)
{
	for (size_t i = 0; i < region->count; i++) {
		struct condition tests[ARGUMENT_COUNT];
		size_t count = term_conditions(&region->terms[i], tests);
		place(result, name,
		      &(struct rule){
			      .action = action, .conditions = tests, .condition_count = count });
	}
}

/* A union also keeps what either side allows to containers with other capabilities. */
static void place_dormant(const struct merge *merge, struct profile *result, const char *name)
{
	for (size_t side = 0; side < 2; side++) {
		const struct rule *rule;
		for (size_t at = 0; (rule = next_rule(merge->inputs[side], name, &at));)
			if (verdict_allows(rule->action) && !rule_applies(rule, merge->model))
				place(result, name, rule);
	}
}

static int place_merged(const struct merge *merge, struct profile *result, const char *name,
			struct error *err)
{
	/* The rules state the exceptions to the default. */
	bool allowlist = !verdict_allows(result->default_action);
	uint32_t refusal = allowlist ? result->default_action : SECCOMP_RET_ERRNO | EPERM;
	AUTO(region_free) struct region region = {}, other = {};
	find_region(merge->filters[1]->resolved, name, allowlist, &other, &refusal);
	find_region(merge->filters[0]->resolved, name, allowlist, &region, &refusal);
	if (allowlist == merge->intersect)
		region_intersect(&region, &other);
	else
		region_unite(&region, &other);
	if (strv_contains(&merge->separated, name))
		region_separate(&region);
	if (region.overflow)
		return error_set(err, -ENOTSUP, "the merged conditions on %s need too many rules",
				 name);

	if (allowlist && !merge->intersect)
		place_dormant(merge, result, name);
	place_region(result, name, &region, allowlist ? SECCOMP_RET_ALLOW : refusal);
	/* Even where it equals the default: naming a call moves the start of runc's ENOSYS. */
	if (allowlist && !region.count)
		place(result, name, &(struct rule){ .action = refusal });
	return 0;
}

static struct profile *merged_header(const struct merge *merge)
{
	const struct profile *a = merge->inputs[0], *b = merge->inputs[1];
	bool a_allows = verdict_allows(a->default_action),
	     b_allows = verdict_allows(b->default_action);
	bool take_b = a_allows != b_allows && b_allows != merge->intersect;
	struct profile *result = profile_new(take_b ? b->default_action : a->default_action);

	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		const char *name = abis[abi].profile_name;
		bool in_a = profile_covers(a, abi), in_b = profile_covers(b, abi);
		/* An old runc answers otherwise once the native one is listed. */
		if (!a->architectures.count && !b->architectures.count && abis[abi].host == abi)
			continue;
		if (abis[abi].host == merge->filters[0]->abi &&
		    !strv_contains(&merge->dropped, name) &&
		    (merge->intersect ? in_a && in_b : in_a || in_b))
			strv_add(&result->architectures, name);
	}
	for (size_t side = 0; side < 2; side++) {
		const struct profile *input = merge->inputs[side];
		STRV_EACH(flag, &input->flags)
			strv_add_unique(&result->flags, flag);
		if (!result->listener_path && input->listener_path) {
			result->listener_path = xstrdup(input->listener_path);
			result->listener_metadata = xstrdup_or_null(input->listener_metadata);
		}
	}
	return result;
}

static int build(const struct merge *merge, struct profile **out, struct error *err)
{
	AUTO(profile_free) struct profile *result = merged_header(merge);
	STRV_EACH(name, &merge->names) {
		if (!treated_alike(merge, name)) {
			TRY(place_merged(merge, result, name, err));
			continue;
		}
		const struct rule *rule;
		for (size_t at = 0; (rule = next_rule(merge->inputs[0], name, &at));)
			place(result, name, rule);
	}
	*out = MOVE(result);
	return 0;
}

struct proof {
	bool intersect;
	struct call example;
};

static bool find_mismatch(const uint32_t *verdicts, const struct call *example, void *context)
{
	struct proof *proof = context;
	bool a = verdict_allows(verdicts[0]), b = verdict_allows(verdicts[1]);
	proof->example = *example;
	return verdict_allows(verdicts[2]) != (proof->intersect ? a && b : a || b);
}

/* Returns 1 and the call if the result is wrong about one. */
static int prove(const struct merge *merge, const struct profile *result, struct call *wrong,
		 struct error *err)
{
	AUTO(filter_free) struct filter *filter = NULL;
	int r = filter_compile(result, merge->model, &filter, err);
	if (r < 0)
		return error_wrap(err, r, "the merged profile");
	const struct filter *three[] = { merge->filters[0], merge->filters[1], filter };
	struct proof proof = { merge->intersect };
	for (struct question question = { ABI_COUNT };
	     !r && diff_next_call(filter->abi, &question);)
		if (!strv_contains(&merge->dropped, abis[question.abi].profile_name))
			r = explore(three, COUNT(three), &question, find_mismatch, &proof, err);
	*wrong = proof.example;
	return r;
}

/* Chooses another way to state what went wrong, if one is left. */
static int repair(struct merge *merge, const struct call *wrong, struct strv *notes,
		  struct error *err)
{
	const char *name = abi_call_name(wrong->abi, wrong->number);
	AUTO(free) char *example = call_text(wrong);
	if (wrong->abi != abis[wrong->abi].host) {
		strv_add(&merge->dropped, abis[wrong->abi].profile_name);
		strv_addf(notes,
			  "%s programs are left out, and will be killed: a profile has one set of "
			  "rules for all architectures, which would be wrong for %s",
			  abis[wrong->abi].name, example);
		return 0;
	}
	if (name && !strv_contains(&merge->separated, name)) {
		strv_add(&merge->separated, name);
		return 0;
	}
	return error_set(err, -ENOTSUP,
			 "cannot merge exactly: libseccomp, and not the text, decides %s among "
			 "overlapping rules; make their conditions exclude each other",
			 example);
}

int profile_merge(const struct profile *a, const struct profile *b, bool intersect,
		  const struct engine_model *model, struct profile **out, struct strv *notes,
		  struct error *err)
{
	AUTO(merge_free) struct merge merge = { { a, b }, { NULL }, model, intersect };
	for (size_t side = 0; side < 2; side++) {
		const struct profile *input = merge.inputs[side];
		TRY(filter_compile(input, model, &merge.filters[side], err));
		for (size_t i = 0; i < input->rule_count; i++)
			STRV_EACH(name, &input->rules[i].names)
				strv_add_unique(&merge.names, name);
	}
	strv_sort(&merge.names);

	for (;;) {
		AUTO(profile_free) struct profile *result = NULL;
		struct call wrong;
		TRY(build(&merge, &result, err));
		int r = prove(&merge, result, &wrong, err);
		/* libseccomp chokes on some overlapping comparisons, and does not say which. */
		if (r == -EINVAL && merge.separated.count < merge.names.count) {
			strv_free(&merge.separated);
			strv_append(&merge.separated, &merge.names);
			continue;
		}
		if (r == 0)
			*out = MOVE(result);
		if (r <= 0)
			return r;
		TRY(repair(&merge, &wrong, notes, err));
	}
}

int profile_merge_files(const struct strv *paths, bool intersect, const struct engine_model *model,
			struct profile **out, struct strv *notes, struct error *err)
{
	AUTO(profile_free) struct profile *merged = NULL;
	TRY(profile_load(paths->items[0], model, &merged, err));
	for (size_t i = 1; i < paths->count; i++) {
		AUTO(profile_free) struct profile *so_far = MOVE(merged), *next = NULL;
		TRY(profile_load(paths->items[i], model, &next, err));
		int r = profile_merge(so_far, next, intersect, model, &merged, notes, err);
		if (r < 0)
			return error_wrap(err, r, "%s with %s", paths->items[i - 1],
					  paths->items[i]);
	}
	*out = MOVE(merged);
	return 0;
}
