#include "profile/seccomp/lint.h"

#include "base/alloc.h"
#include "profile/seccomp/explore.h"
#include "profile/seccomp/lint/rules.h"
#include "profile/syscalls/syscall.h"

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "error", "warning", "note" };
	return names[severity];
}

char *lint_place(const struct rule *rule)
{
	return rule ? xasprintf("syscalls[%zu]", rule->source) : xstrdup("defaultAction");
}

void lint_report(struct lint *lint, enum severity severity, const char *place, const char *fix,
		 const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct findings *all = lint->findings;
	*APPEND(all->items, all->count) =
		(struct finding){ lint->rule, severity, xstrdup(place), xvasprintf(format, args),
				  xstrdup(fix) };
	va_end(args);
	all->counts[severity]++;
}

void filter_missing(const struct filter *filter, unsigned traits, struct strv *names)
{
	for (const struct syscall *call = syscalls; call < syscalls + syscall_count; call++)
		if ((call->traits & traits) && syscall_on(call, filter->abi) &&
		    !explore_admits_name(filter, filter->abi, call->name))
			strv_add(names, call->name);
}

static void run_rules(struct lint *lint, const struct lint_rule *rule)
{
	for (; rule->id; rule++) {
		lint->rule = rule->id;
		rule->check(lint);
	}
}

static void sort_by_severity(struct findings *findings)
{
	struct finding *sorted = NULL;
	size_t count = 0;
	for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++)
		for (size_t i = 0; i < findings->count; i++)
			if (findings->items[i].severity == severity)
				*APPEND(sorted, count) = findings->items[i];
	free(findings->items);
	findings->items = sorted;
}

void profile_lint(const struct profile *profile, const struct engine_model *model,
		  struct findings *out)
{
	struct error refusal;
	AUTO(filter_free) struct filter *filter = NULL;
	struct lint lint = { profile, model, NULL, "rejected", out };
	if (filter_compile(profile, model, &filter, &refusal) < 0)
		lint_report(&lint, SEVERITY_ERROR, "profile", "correct or remove what is named",
			    "no container can start: %s", refusal.text);
	lint.filter = filter;
	run_rules(&lint, lint_text_rules);
	if (filter && !profile->unconfined)
		run_rules(&lint, lint_behaviour_rules);
	sort_by_severity(out);
}

bool findings_pass(const struct findings *findings, bool strict)
{
	return !findings->counts[SEVERITY_ERROR] && !(strict && findings->counts[SEVERITY_WARNING]);
}

void findings_free(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		free(findings->items[i].place);
		free(findings->items[i].message);
		free(findings->items[i].fix);
	}
	free(findings->items);
	*findings = (struct findings){};
}
