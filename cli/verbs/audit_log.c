#include "auditor/log_audit.h"
#include "cli/verbs/audit.h"

#include <inttypes.h>
#include <stdio.h>

static const char *abi_name(const struct log_group *group)
{
	return group->abi == ABI_COUNT ? "unknown" : abis[group->abi].name;
}

static const char *meaning(const struct log_group *group)
{
	return verdict_allows(group->verdict) ? "logged and allowed"
					      : action_of(group->verdict)->word;
}

static void print_group(const struct log_group *group, bool first_sight)
{
	if (first_sight)
		out("%10s", "new");
	else
		out("%10" PRIu64, log_group_count(group));
	out_styled(verdict_allows(group->verdict) ? STYLE_DIM : STYLE_BAD, "  %-18s", group->name);
	out(" %-8s %-7s %s (%s)\n", abi_name(group), meaning(group), group->program,
	    group->command);
}

static struct json_object *group_to_json(const struct log_group *group)
{
	struct json_object *entry = json_object_new_object();
	const struct syscall *row = syscall_find(group->name);
	json_set_text(entry, "syscall", group->name);
	json_set_int(entry, "count", (int64_t)log_group_count(group));
	if (group->number >= 0)
		json_set_int(entry, "number", group->number);
	json_set_text(entry, "arch", abi_name(group));
	json_set_text(entry, "action", action_of(group->verdict)->word);
	json_set_text(entry, "program", group->program);
	json_set_text(entry, "comm", group->command);
	if (row) {
		json_set_text(entry, "ability", abilities[row->ability].name);
		json_set_bool(entry, "guarded", ability_guarded(row->ability));
	}
	return entry;
}

static void print_text(const struct log_audit *audit)
{
	const struct log_summary *summary = audit->summary;
	for (int allowed = 0; allowed < 2; allowed++) {
		size_t count = allowed ? summary->group_count - audit->denied : audit->denied;
		if (count)
			out_styled(STYLE_BOLD, "%s\n", allowed ? "Logged and allowed:" : "Denied:");
		for (size_t i = 0; i < summary->group_count; i++)
			if (verdict_allows(audit->groups[i].verdict) == allowed)
				print_group(&audit->groups[i], false);
	}
	if (!audit->denied)
		out("These %" PRIu64 " lines hold no record of a denial, which proves nothing.\n",
		    summary->lines);
	STRV_EACH(note, &audit->notes)
		out("Note: %s.\n", note);
}

static void print_json(const struct log_audit *audit)
{
	const struct log_summary *summary = audit->summary;
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", !audit->denied);
	struct json_object *denials = json_set_array(result, "denials");
	struct json_object *logged = json_set_array(result, "logged");
	for (size_t i = 0; i < summary->group_count; i++)
		json_push(verdict_allows(audit->groups[i].verdict) ? logged : denials,
			  group_to_json(&audit->groups[i]));
	json_set_int(result, "lines", (int64_t)summary->lines);
	json_set_int(result, "duplicates", (int64_t)summary->duplicates);
	json_set_int(result, "lost", (int64_t)summary->lost);
	json_set_bool(result, "suppressed", summary->throttled);
	json_set_int(result, "unreadable", (int64_t)summary->unreadable);
	json_set(result, "notes", json_texts(&audit->notes));
	out_json(result);
}

static void print_news(const struct log_group *group)
{
	print_group(group, true);
	fflush(stdout);
}

int run_audit_log(const struct invocation *invocation, struct error *err)
{
	AUTO(log_audit_free) struct log_audit audit = {};
	TRY(log_audit_read(flag_value(invocation, "log"), invocation->json ? NULL : print_news,
			   &audit, err));
	(invocation->json ? print_json : print_text)(&audit);
	return audit.denied ? STATUS_FINDING : STATUS_FINE;
}
