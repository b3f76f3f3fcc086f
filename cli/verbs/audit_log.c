#include "auditor/log.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "cli/verbs/audit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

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

/* A pipe is followed: each new kind of record is shown as it comes, and Ctrl-C ends the input. */
static int read_log(int fd, bool live, struct log_reader *reader, struct error *err)
{
	static char piece[256 * KIB];
	const struct log_summary *summary = log_summary(reader);
	size_t shown = 0;
	interrupt_catch();
	for (ssize_t count = 1; count > 0;) {
		struct pollfd input = { fd, POLLIN };
		int ready = interrupt_poll(&input, 1, 0, err);
		/* Only input that keeps us waiting is worth a running commentary. */
		if (ready == 0 && live && (ready = interrupt_poll(&input, 1, 200, err)) == 0) {
			for (; shown < summary->group_count; shown++)
				print_group(&summary->groups[shown], true);
			fflush(stdout);
		}
		if (ready == 0)
			ready = interrupt_poll(&input, 1, -1, err);
		count = ready < 0 && interrupt_take()
				? 0
				: TEMP_FAILURE_RETRY(read(fd, piece, sizeof(piece)));
		if (count < 0)
			return error_errno(err, "cannot read");
		TRY(log_feed(reader, piece, (size_t)count, err));
	}
	return 0;
}

static void add_notes(const struct log_summary *summary, struct strv *notes)
{
	if (summary->lost)
		strv_addf(notes, "the kernel lost %" PRIu64 " records, so denials may be missing",
			  summary->lost);
	if (summary->throttled)
		strv_add(notes, "the kernel suppressed messages, so records were lost");
	if (summary->unreadable)
		strv_addf(notes,
			  "%" PRIu64 " lines were cut off or longer than 64k, and are not counted",
			  summary->unreadable);
	strv_add(notes, "denials may be unlogged or lost: an errno is logged only under "
			"SECCOMP_FILTER_FLAG_LOG, which runc 1.1 and Docker 20.10 lack; `snug "
			"audit -- docker "
			"run ...` sees every one");
}

static int most_frequent_first(const void *a, const void *b)
{
	uint64_t left = log_group_count(a), right = log_group_count(b);
	int by_name =
		strcmp(((const struct log_group *)a)->name, ((const struct log_group *)b)->name);
	return left != right ? (left < right) - (left > right) : by_name;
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

static void print_text(const struct log_summary *summary, const struct log_group *groups,
		       size_t denied, const struct strv *notes)
{
	for (int allowed = 0; allowed < 2; allowed++) {
		size_t count = allowed ? summary->group_count - denied : denied;
		if (count)
			out_styled(STYLE_BOLD, "%s\n", allowed ? "Logged and allowed:" : "Denied:");
		for (size_t i = 0; i < summary->group_count; i++)
			if (verdict_allows(groups[i].verdict) == allowed)
				print_group(&groups[i], false);
	}
	if (!denied)
		out("These %" PRIu64 " lines hold no record of a denial, which proves nothing.\n",
		    summary->lines);
	STRV_EACH(note, notes)
		out("Note: %s.\n", note);
}

int audit_log(const struct invocation *call, struct error *err)
{
	const char *path = flag_value(call, "log");
	AUTO(fd_close)
	int fd = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "%s", path);
	AUTO(log_reader_free) struct log_reader *reader = log_reader_new();
	int r = read_log(fd, !call->json, reader, err);
	if (r < 0)
		return error_wrap(err, r, "%s", path);

	const struct log_summary *summary = log_summary(reader);
	AUTO(free) struct log_group *groups = xcalloc(summary->group_count, sizeof(*groups));
	size_t denied = 0;
	for (size_t i = 0; i < summary->group_count; i++) {
		groups[i] = summary->groups[i];
		denied += !verdict_allows(groups[i].verdict);
	}
	array_sort(groups, summary->group_count, sizeof(*groups), most_frequent_first);
	AUTO(strv_free) struct strv notes = { 0 };
	add_notes(summary, &notes);
	if (!call->json) {
		print_text(summary, groups, denied, &notes);
		return denied ? STATUS_FINDING : STATUS_FINE;
	}

	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", !denied);
	struct json_object *lists[] = { json_set_array(result, "denials"),
					json_set_array(result, "logged") };
	for (size_t i = 0; i < summary->group_count; i++)
		json_push(lists[verdict_allows(groups[i].verdict)], group_to_json(&groups[i]));
	json_set_int(result, "lines", (int64_t)summary->lines);
	json_set_int(result, "duplicates", (int64_t)summary->duplicates);
	json_set_int(result, "lost", (int64_t)summary->lost);
	json_set_bool(result, "suppressed", summary->throttled);
	json_set_int(result, "unreadable", (int64_t)summary->unreadable);
	json_set(result, "notes", json_texts(&notes));
	out_json(result);
	return denied ? STATUS_FINDING : STATUS_FINE;
}
