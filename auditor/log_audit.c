#include "auditor/log_audit.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "profile/seccomp/action.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* A pipe is followed: Ctrl-C ends the input. */
static int read_log(int fd, log_news_fn *news, struct log_reader *reader, struct error *err)
{
	static char piece[256 * KIB];
	const struct log_summary *summary = log_summary(reader);
	size_t shown = 0;
	interrupt_catch();
	for (ssize_t count = 1; count > 0;) {
		struct pollfd input = { fd, POLLIN };
		int ready = interrupt_poll(&input, 1, 0, err);
		/* Only input that keeps us waiting is worth a running commentary. */
		if (ready == 0 && news && (ready = interrupt_poll(&input, 1, 200, err)) == 0) {
			for (; shown < summary->group_count; shown++)
				news(&summary->groups[shown]);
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
			"SECCOMP_FILTER_FLAG_LOG, which runc 1.1 and Docker 20.10 lack; "
			"`snug audit -- docker run ...` sees every one");
}

static int most_frequent_first(const void *a, const void *b)
{
	uint64_t left = log_group_count(a), right = log_group_count(b);
	int by_name =
		strcmp(((const struct log_group *)a)->name, ((const struct log_group *)b)->name);
	return left != right ? (left < right) - (left > right) : by_name;
}

int log_audit_read(const char *path, log_news_fn *news, struct log_audit *out, struct error *err)
{
	AUTO(fd_close)
	int fd = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "%s", path);
	out->reader = log_reader_new();
	int r = read_log(fd, news, out->reader, err);
	if (r < 0)
		return error_wrap(err, r, "%s", path);

	const struct log_summary *summary = out->summary = log_summary(out->reader);
	out->groups = xcalloc(summary->group_count, sizeof(*out->groups));
	for (size_t i = 0; i < summary->group_count; i++) {
		out->groups[i] = summary->groups[i];
		out->denied += !verdict_allows(out->groups[i].verdict);
	}
	array_sort(out->groups, summary->group_count, sizeof(*out->groups), most_frequent_first);
	add_notes(summary, &out->notes);
	return 0;
}

void log_audit_free(struct log_audit *audit)
{
	log_reader_free(audit->reader);
	strv_free(&audit->notes);
	free(audit->groups);
}
