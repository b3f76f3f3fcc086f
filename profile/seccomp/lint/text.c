/* Lint rules about how a profile is written. */
#include "base/text.h"
#include "base/alloc.h"
#include "profile/seccomp/lint/rules.h"
#include "profile/seccomp/region.h"
#include "profile/syscalls/argument.h"

#define EACH_RULE(each, profile)                           \
	for (const struct rule *(each) = (profile)->rules; \
	     (each) && (each) < (profile)->rules + (profile)->rule_count; (each)++)

static void check_unconfined(struct lint *lint)
{
	if (lint->profile->unconfined)
		lint_report(
			lint, SEVERITY_ERROR, "defaultAction", "generate one with snug record",
			"there is no defaultAction and no rule, so the container runs unconfined");
}

static void check_fields(struct lint *lint)
{
	static const struct {
		enum severity severity;
		const char *message, *fix;
	} kinds[] = {
		[ODD_UNKNOWN_KEY] = { SEVERITY_WARNING, "every engine ignores this key",
				      "correct its spelling or remove it" },
		[ODD_ERRNO_NAME] = { SEVERITY_WARNING,
				     "only Podman and CRI-O read this; Docker answers another "
				     "errno",
				     "give the number in errnoRet or defaultErrnoRet" },
		[ODD_STRAY_ERRNO] = { SEVERITY_WARNING,
				      "this action has no errno; runc ignores it and crun refuses "
				      "to start",
				      "remove it" },
		[ODD_LEGACY_NAME] = { SEVERITY_NOTE,
				      "containerd ignores rules that use name instead of names",
				      "convert the profile with snug export --to oci" },
		[ODD_ARCH_MAP] = { SEVERITY_NOTE,
				   "containerd ignores archMap, and then kills 32-bit programs",
				   "convert the profile with snug export --to oci" },
	};
	const struct profile *profile = lint->profile;
	unsigned noted = 0;
	for (size_t i = 0; i < profile->oddity_count; i++) {
		enum oddity_kind kind = profile->oddities[i].kind;
		if (kinds[kind].severity != SEVERITY_NOTE || !(noted & 1U << kind))
			lint_report(lint, kinds[kind].severity, profile->oddities[i].place,
				    kinds[kind].fix, "%s", kinds[kind].message);
		noted |= 1U << kind;
	}

	int refusal = verdict_errno(profile->default_action);
	if (refusal >= 0 && refusal != EPERM)
		lint_report(lint, SEVERITY_NOTE, "defaultErrnoRet",
			    "give the calls that need this errno a rule of their own",
			    "Docker before 23.0 ignores this and answers EPERM");
	EACH_RULE(rule, profile) {
		if (!rule_has_scope(rule))
			continue;
		AUTO(free) char *place = lint_place(rule);
		lint_report(
			lint, SEVERITY_NOTE, place, "convert the profile with snug export --to oci",
			"containerd ignores includes and excludes, and applies such rules to all");
		break;
	}
}

static void check_flags(struct lint *lint)
{
	AUTO(strv_free) struct strv known = {};
	strv_add(&known, "SECCOMP_FILTER_FLAG_TSYNC", "SECCOMP_FILTER_FLAG_LOG",
		 "SECCOMP_FILTER_FLAG_SPEC_ALLOW", "SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV");
	STRV_EACH(flag, &lint->profile->flags) {
		if (strv_contains(&known, flag))
			lint_report(lint, SEVERITY_WARNING, "flags",
				    "remove it, or use runc 1.2 or crun",
				    "Docker 20.10 ignores %s and runc 1.1 refuses to start with it",
				    flag);
		else
			lint_report(lint, SEVERITY_ERROR, "flags", "correct its spelling",
				    "runtimes refuse the unknown flag \"%s\"", flag);
	}
}

static void check_names(struct lint *lint)
{
	EACH_RULE(rule, lint->profile) {
		AUTO(free) char *place = lint_place(rule);
		if (!rule->names.count)
			lint_report(lint, SEVERITY_ERROR, place, "list syscalls in names",
				    "this rule names no syscall, so it does nothing");
		bool fails_open = !verdict_allows(rule->action) &&
				  verdict_allows(lint->profile->default_action);
		STRV_EACH(name, &rule->names) {
			const struct syscall *call;
			struct error unknown;
			if (!syscall_exists(name) && syscall_lookup(name, &call, &unknown) < 0)
				lint_report(lint, fails_open ? SEVERITY_ERROR : SEVERITY_WARNING,
					    place, "correct the name or remove it",
					    "%s (runtimes skip it%s)", unknown.text,
					    fails_open ? ", so the call meant stays allowed" : "");
		}
	}
}

static void check_actions(struct lint *lint)
{
	const struct profile *profile = lint->profile;
	for (size_t i = 0; !profile->unconfined && i <= profile->rule_count; i++) {
		const struct rule *rule = i ? &profile->rules[i - 1] : NULL;
		uint32_t action = rule ? rule->action : profile->default_action;
		AUTO(free) char *place = lint_place(rule);
		if (action == SECCOMP_RET_KILL_THREAD)
			lint_report(lint, SEVERITY_WARNING, place, "use SCMP_ACT_KILL_PROCESS",
				    "SCMP_ACT_KILL ends one thread only, which can hang the rest "
				    "and runc");
		if (action == SECCOMP_RET_USER_NOTIF)
			lint_report(lint, profile->listener_path ? SEVERITY_NOTE : SEVERITY_ERROR,
				    place, "run the listener that listenerPath names",
				    "SCMP_ACT_NOTIFY leaves the verdict to a listener%s",
				    profile->listener_path ? "" : ", and there is no listenerPath");
		if (verdict_errno(action) == 0)
			lint_report(lint, SEVERITY_WARNING, place, "answer with a real errno",
				    "errno 0 skips the call and tells the caller that it worked");
	}
	if (profile->listener_metadata && strchr(profile->listener_metadata, '\n'))
		lint_report(lint, SEVERITY_NOTE, "listenerMetadata",
			    "check what the listener expects",
			    "holds a newline, which reaches the listener as it is");
}

static void check_redundant(struct lint *lint)
{
	size_t count = 0;
	const struct rule *first = NULL;
	EACH_RULE(rule, lint->profile)
		if (rule->action == lint->profile->default_action && !count++)
			first = rule;
	AUTO(free) char *place = lint_place(first);
	if (first)
		lint_report(lint, SEVERITY_WARNING, place, "remove it, or give it another action",
			    "is redundant: a rule equal to the default is dropped, so it makes no "
			    "exception to an allow, and an old runc refuses it (%zu such rule%s)",
			    count, text_plural(count));
}

static void check_condition(struct lint *lint, const struct rule *rule, const char *place,
			    const struct condition *test)
{
	bool masked = test->op == CMP_MASKED_EQ;
	if ((test->op == CMP_LT && test->value == 0) ||
	    (test->op == CMP_GT && test->value == UINT64_MAX))
		lint_report(lint, SEVERITY_WARNING, place, "correct the comparison",
			    "never matches: no unsigned value passes the test on arg%u",
			    test->index);
	if (masked && (test->value_two & ~test->value))
		lint_report(lint, SEVERITY_WARNING, place,
			    "put the mask in value, the result in valueTwo",
			    "valueTwo has bits outside the mask, which are ignored");
	if (masked && test->value && !test->value_two && !verdict_allows(rule->action) &&
	    (strv_contains(&rule->names, "clone") || strv_contains(&rule->names, "unshare")))
		lint_report(lint, SEVERITY_ERROR, place, "set valueTwo to the flag to refuse",
			    "valueTwo is 0, so this refuses the call when the flags are NOT set");
}

static void check_conditions(struct lint *lint)
{
	EACH_RULE(rule, lint->profile) {
		AUTO(free) char *place = lint_place(rule);
		AUTO(free) char *effect = rule_text(rule);
		if (rule_repeats_argument(rule))
			lint_report(lint, SEVERITY_WARNING, place,
				    "test each argument once in a rule; write a range with masks",
				    "an argument is tested twice, so runtimes turn AND into OR: %s",
				    effect);
		for (size_t i = 0; i < rule->condition_count; i++)
			check_condition(lint, rule, place, &rule->conditions[i]);
	}
}

static bool rules_overlap(const struct rule *a, const struct rule *b)
{
	struct term left = term_of_rule(a), right = term_of_rule(b);
	return terms_meet(&left, &right);
}

/* Reports the first rule that takes a call away from `rule`. */
static void check_rivals(struct lint *lint, const struct profile *resolved, const struct rule *rule,
			 const char *name)
{
	AUTO(free) char *place = lint_place(rule);
	EACH_RULE(rival, resolved) {
		bool wins = !rival->condition_count &&
			    (rule->condition_count || rival->source < rule->source ||
			     rule->action == resolved->default_action);
		bool ambiguous = rival->condition_count && rule->condition_count &&
				 rival->source < rule->source && rival->action != rule->action;
		if (rival->source == rule->source || !(wins || ambiguous) ||
		    !strv_contains(&rival->names, name) ||
		    (rival->action == rule->action && !rule->condition_count))
			continue;
		if (wins) {
			bool opens = verdict_allows(rival->action) && !verdict_allows(rule->action);
			lint_report(lint, opens ? SEVERITY_ERROR : SEVERITY_WARNING, place,
				    "keep one of the two; a rule without conditions always wins",
				    "%s: this rule is overridden by syscalls[%zu], which has no "
				    "conditions",
				    name, rival->source);
			return;
		}
		if (rules_overlap(rule, rival)) {
			lint_report(lint, SEVERITY_WARNING, place,
				    "make the conditions exclude each other",
				    "%s: ambiguous; it overlaps syscalls[%zu], and libseccomp's "
				    "own order "
				    "picks the winner",
				    name, rival->source);
			return;
		}
	}
}

static void check_overridden(struct lint *lint)
{
	AUTO(profile_free) struct profile *resolved = profile_resolve(lint->profile, lint->model);
	EACH_RULE(rule, lint->profile) {
		if (!rule_applies(rule, lint->model))
			continue;
		STRV_EACH(name, &rule->names)
			check_rivals(lint, resolved, rule, name);
	}
}

const struct lint_rule lint_text_rules[] = {
	{ "unconfined", check_unconfined },
	{ "ignored-field", check_fields },
	{ "flags", check_flags },
	{ "names", check_names },
	{ "action", check_actions },
	{ "redundant", check_redundant },
	{ "condition", check_conditions },
	{ "overridden", check_overridden },
	{},
};
