/* Lint rules about what a profile does, each answered by the evaluator. */
#include "base/alloc.h"
#include "base/text.h"
#include "profile/seccomp/hazard.h"
#include "profile/seccomp/lint/rules.h"

#define NAMES_SHOWN 8

static char *short_list(const struct strv *names)
{
	struct buf text = {};
	for (size_t i = 0; i < names->count && i < NAMES_SHOWN; i++)
		buf_printf(&text, "%s%s", i ? ", " : "", names->items[i]);
	if (names->count > NAMES_SHOWN)
		buf_printf(&text, " and %zu more", names->count - NAMES_SHOWN);
	return buf_take(&text);
}

static bool admits(const struct lint *lint, const char *name)
{
	return explore_admits_name(lint->filter, lint->filter->abi, name);
}

static void check_default(struct lint *lint)
{
	uint32_t action = lint->profile->default_action;
	if (!verdict_allows(action))
		return;
	bool refuses = false;
	for (size_t i = 0; i < lint->filter->resolved->rule_count; i++)
		refuses |= !verdict_allows(lint->filter->resolved->rules[i].action);
	lint_report(lint, refuses ? SEVERITY_WARNING : SEVERITY_ERROR, "defaultAction",
		    "use SCMP_ACT_ERRNO and list what is allowed", "%s",
		    refuses ? "a denylist allows every call that it forgot, and every future one"
			    : "nothing is refused, so the container is as good as unconfined");
}

static void check_start(struct lint *lint)
{
	static const struct {
		unsigned traits;
		enum severity severity;
		const char *consequence;
	} needs[] = {
		{ START, SEVERITY_ERROR, "the container cannot start or exit under runc" },
		{ START_NEWER, SEVERITY_WARNING, "runc 1.2.8 and later may fail to start it" },
		{ START_SOMETIMES, SEVERITY_WARNING, "runc fails to start it now and then" },
		{ BASELINE, SEVERITY_WARNING,
		  "programs break on rare paths, such as a stop during a sleep, or do so "
		  "silently" },
	};
	for (size_t i = 0; i < COUNT(needs); i++) {
		AUTO(strv_free) struct strv missing = {};
		filter_missing(lint->filter, needs[i].traits, &missing);
		AUTO(free) char *names = strv_join(&missing, ", ");
		if (missing.count)
			lint_report(lint, needs[i].severity, "syscalls", "allow these calls",
				    "without %s, %s", names, needs[i].consequence);
	}
}

/* Finds the hazard on the native ABI or on another that the profile opens. */
static bool find_hazard(const struct lint *lint, const struct hazard *hazard, struct call *example)
{
	enum abi host = lint->filter->abi;
	for (enum abi abi = host; abi < ABI_COUNT && abis[abi].host == host; abi++)
		if (hazard_admitted(hazard, lint->filter, abi, example))
			return true;
	return false;
}

/* Whether only a value with upper bits set gets past, which the kernel then cuts off. */
static bool needs_upper_bits(const struct lint *lint, const struct hazard *hazard,
			     const struct call *example)
{
	struct question plain = { example->abi, example->number, argument_of(hazard->call)->index,
				  hazard->pattern.mask | UINT64_MAX << 32, hazard->pattern.value };
	return hazard->pattern.mask && !explore_admits(lint->filter, &plain, NULL);
}

static void report_hazards(struct lint *lint, enum ability ability, bool in_docker)
{
	size_t count;
	const struct hazard *all = hazards(&count);
	AUTO(strv_free) struct strv names = {};
	AUTO(free) char *place = NULL;
	for (const struct hazard *hazard = all; hazard < all + count; hazard++) {
		struct call example;
		if (hazard->ability != ability || hazard->in_docker != in_docker ||
		    !find_hazard(lint, hazard, &example) ||
		    needs_upper_bits(lint, hazard, &example))
			continue;
		AUTO(free) char *text = call_text(&example);
		strv_add(&names, hazard->pattern.mask ? text : hazard->call->name);
		if (!place)
			place = lint_place(filter_deciding_rule(lint->filter, &example));
	}
	if (!place)
		return;

	enum severity severity = ability == NETWORK ? SEVERITY_NOTE : SEVERITY_WARNING;
	AUTO(free) char *list = in_docker ? short_list(&names) : strv_join(&names, ", ");
	lint_report(
		lint, in_docker ? severity : SEVERITY_ERROR, place,
		ability == NAMESPACES
			? "allow clone only if arg0 & 0x7e020000 == 0, answer clone3 with ENOSYS, "
			  "and refuse the rest"
			: "refuse these unless the workload needs them",
		"%s %s: %s",
		in_docker ? "allows the guarded" : "wider than Docker's default, allows", list,
		abilities[ability].risk);
}

static void check_guarded(struct lint *lint)
{
	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++)
		if (ability_guarded(ability))
			report_hazards(lint, ability, true);
}

static void check_wider(struct lint *lint)
{
	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++)
		if (ability_guarded(ability))
			report_hazards(lint, ability, false);
}

static void check_side_doors(struct lint *lint)
{
	static const struct {
		const char *front, *side;
	} doors[] = {
		{ "unshare", "clone" },	     { "unshare", "clone3" },
		{ "mount", "fsopen" },	     { "mount", "move_mount" },
		{ "socket", "socketcall" },  { "socket", "io_uring_setup" },
		{ "ptrace", "pidfd_getfd" }, { "ptrace", "process_vm_writev" },
	};
	size_t count;
	const struct hazard *all = hazards(&count);
	for (size_t i = 0; i < COUNT(doors); i++) {
		const struct hazard *hazard = all;
		while (!text_equal(hazard->call->name, doors[i].side))
			hazard++;
		struct call example;
		if (admits(lint, doors[i].front) || !find_hazard(lint, hazard, &example))
			continue;
		AUTO(free) char *place = lint_place(filter_deciding_rule(lint->filter, &example));
		AUTO(free) char *text = call_text(&example);
		lint_report(lint, SEVERITY_WARNING, place, "refuse both or neither",
			    "%s is refused, but %s is a side door to the same power",
			    doors[i].front, text);
	}
}

static void check_upper_bits(struct lint *lint)
{
	size_t count;
	const struct hazard *all = hazards(&count);
	for (const struct hazard *hazard = all; hazard < all + count; hazard++) {
		struct call example;
		if (!hazard_admitted(hazard, lint->filter, lint->filter->abi, &example) ||
		    !needs_upper_bits(lint, hazard, &example))
			continue;
		AUTO(free) char *place = lint_place(filter_deciding_rule(lint->filter, &example));
		AUTO(free) char *text = call_text(&example);
		AUTO(free) char *meaning = argument_text(hazard->call, hazard->pattern.value);
		lint_report(lint, SEVERITY_WARNING, place,
			    "compare with SCMP_CMP_MASKED_EQ and the mask 4294967295",
			    "%s passes, and the kernel drops the upper 32 bits and reads %s", text,
			    meaning);
	}
}

/* The smallest call on a path through the BPF, if it gets the default against a rule, or the
 * reverse. */
struct mismatch {
	const struct filter *filter;
	struct call example;
};

static bool find_mismatch(const uint32_t *verdict, const struct call *example, void *context)
{
	struct mismatch *found = context;
	const struct profile *resolved = found->filter->resolved;
	const char *name = abi_call_name(example->abi, example->number);
	bool matched = false;
	for (size_t i = 0; !matched && i < resolved->rule_count; i++)
		matched = rule_matches(&resolved->rules[i], name, example->args);
	found->example = *example;
	return matched == (*verdict == resolved->default_action);
}

/* libseccomp before 2.6.1 can garble rules whose ranges overlap. This tries each range's edges. */
static void check_compiled(struct lint *lint)
{
	const struct profile *resolved = lint->filter->resolved;
	AUTO(strv_free) struct strv reported = {};
	struct mismatch found = { lint->filter };
	struct error ignored;
	for (size_t i = 0; i < resolved->rule_count; i++) {
		const struct rule *rule = &resolved->rules[i];
		for (size_t k = 0; k < 3 * rule->condition_count; k++) {
			const struct condition *test = &rule->conditions[k / 3];
			struct question edge = { lint->filter->abi, 0, test->index, UINT64_MAX,
						 test->value + k % 3 - 1 };
			STRV_EACH(name, &rule->names) {
				if (test->op == CMP_EQ || test->op == CMP_MASKED_EQ ||
				    strv_contains(&reported, name) || !syscall_find(name) ||
				    syscall_find(name)->number ||
				    !abi_call_number(edge.abi, name, &edge.number) ||
				    explore(&lint->filter, 1, &edge, find_mismatch, &found,
					    &ignored) != 1)
					continue;
				strv_add(&reported, name);
				AUTO(free)
				char *place = lint_place(rule), *text = call_text(&found.example);
				AUTO(free)
				char *answer =
					verdict_text(filter_verdict(lint->filter, &found.example));
				lint_report(lint, SEVERITY_ERROR, place,
					    "make the conditions exclude each other",
					    "libseccomp garbles these overlapping rules: against "
					    "their text, %s gets %s",
					    text, answer);
			}
		}
	}
}

static void check_enosys(struct lint *lint)
{
	for (const struct syscall *row = syscalls; row < syscalls + syscall_count; row++) {
		struct call call = { lint->filter->abi };
		if (!row->older || !(row->traits & SAY_ENOSYS) ||
		    !abi_call_number(call.abi, row->name, &call.number) ||
		    admits(lint, row->name) || !admits(lint, row->older))
			continue;
		uint32_t verdict = filter_verdict(lint->filter, &call);
		const struct rule *rule = filter_deciding_rule(lint->filter, &call);
		/* runc adds an ENOSYS of its own for the newest calls, and crun does not. */
		bool by_runc = !rule && verdict != lint->profile->default_action;
		verdict = by_runc ? lint->profile->default_action : verdict;
		if (verdict_errno(verdict) == ENOSYS)
			continue;
		AUTO(free) char *place = lint_place(rule);
		AUTO(free) char *answer = verdict_text(verdict);
		lint_report(lint, SEVERITY_WARNING, place, "allow it, or give it errnoRet 38",
			    "%s gets %s%s, but callers fall back to %s only on ENOSYS", row->name,
			    answer, by_runc ? " under crun" : "", row->older);
	}
}

static void check_equivalents(struct lint *lint)
{
	struct engine_model arm = *lint->model;
	arm.abi = ABI_AARCH64;
	struct error ignored;
	AUTO(filter_free) struct filter *filter = NULL;
	if ((lint->filter->abi != ABI_AARCH64 &&
	     !strv_contains(&lint->profile->architectures, abis[ABI_AARCH64].profile_name)) ||
	    filter_compile(lint->profile, &arm, &filter, &ignored) < 0)
		return;

	const struct profile *resolved = filter->resolved;
	AUTO(strv_free) struct strv missing = {};
	for (size_t i = 0; i < resolved->rule_count; i++) {
		STRV_EACH(name, &resolved->rules[i].names) {
			const struct syscall *row = syscall_find(name);
			if (row && row->newer && verdict_allows(resolved->rules[i].action) &&
			    !syscall_on(row, ABI_AARCH64) &&
			    !explore_admits_name(filter, ABI_AARCH64, row->newer))
				strv_addf(&missing, "%s (for %s)", row->newer, name);
		}
	}
	AUTO(free) char *list = strv_join(&missing, ", ");
	if (missing.count)
		lint_report(
			lint, SEVERITY_WARNING, "architectures", "allow the equivalents",
			"aarch64 lacks some allowed calls and uses others, which are refused: %s",
			list);
}

const struct lint_rule lint_behaviour_rules[] = {
	{ "default-action", check_default },   { "cannot-start", check_start },
	{ "wider-than-default", check_wider }, { "guarded", check_guarded },
	{ "side-door", check_side_doors },     { "upper-bits", check_upper_bits },
	{ "miscompiled", check_compiled },     { "needs-enosys", check_enosys },
	{ "architecture", check_equivalents }, {},
};
