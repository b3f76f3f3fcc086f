#include "auditor/log.h"

#include "auditor/log_record.h"
#include "base/alloc.h"
#include "base/lines.h"
#include "base/text.h"
#include "profile/seccomp/action.h"

#include <inttypes.h>
#include <json-c/linkhash.h>

/* Two copies of an event are recognised if no more than this many events lie between them. */
#define RECENT_EVENTS (1 << 20)

struct recent {
	uint32_t tag, seconds;
};

/* Leads from a record as it is spelt to its group, so that a repeat is not decoded again. */
struct spelling {
	size_t group;
	size_t length;
	char key[];
};

struct log_reader {
	struct log_summary summary;
	struct lines lines;
	struct buf key;
	struct lh_table *spellings;
	uint32_t last_killed; /* a pid */
	struct recent *recent;
};

/* Keys are padded to whole words. The seed keeps a log from choosing its collisions. */
static unsigned long hash_spelling(const void *key)
{
	static uint64_t seed;
	if (!seed)
		arc4random_buf(&seed, sizeof(seed));
	const struct spelling *spelling = key;
	uint64_t hash = seed, word;
	for (size_t at = 0; at < spelling->length; at += sizeof(word)) {
		memcpy(&word, spelling->key + at, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

static int same_spelling(const void *a, const void *b)
{
	const struct spelling *left = a, *right = b;
	return left->length == right->length && memcmp(left->key, right->key, left->length) == 0;
}

static void free_spelling(struct lh_entry *entry)
{
	free(lh_entry_v(entry));
}

struct log_reader *log_reader_new(void)
{
	struct log_reader *reader = xcalloc(1, sizeof(*reader));
	reader->recent = xcalloc(RECENT_EVENTS, sizeof(*reader->recent));
	reader->spellings = lh_table_new(1024, free_spelling, hash_spelling, same_spelling);
	if (!reader->spellings)
		abort();
	return reader;
}

void log_reader_free(struct log_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->summary.group_count; i++) {
		free(reader->summary.groups[i].name);
		free(reader->summary.groups[i].command);
		free(reader->summary.groups[i].program);
	}
	lh_table_free(reader->spellings);
	buf_free(&reader->lines.line);
	buf_free(&reader->key);
	free(reader->summary.groups);
	free(reader->recent);
	free(reader);
}

const struct log_summary *log_summary(const struct log_reader *reader)
{
	return &reader->summary;
}

/* Finds or adds the entry for a record; a new one has SIZE_MAX for its group. */
static struct spelling *spelling_of(struct log_reader *reader, const struct log_record *record)
{
	const int64_t head[] = { record->abi,
				 record->number,
				 record->verdict,
				 record->interpreted,
				 (int64_t)record->name.length,
				 (int64_t)record->command.length };
	struct buf *key = &reader->key;
	key->length = 0;
	buf_add(key, &(struct spelling){ SIZE_MAX }, sizeof(struct spelling));
	buf_add(key, head, sizeof(head));
	buf_add(key, record->name.start, record->name.length);
	buf_add(key, record->command.start, record->command.length);
	buf_add(key, record->program.start, record->program.length);
	buf_add(key, &(uint64_t){}, -key->length % sizeof(uint64_t));
	((struct spelling *)key->data)->length = key->length - sizeof(struct spelling);

	void *found;
	if (lh_table_lookup_ex(reader->spellings, key->data, &found))
		return found;
	found = memcpy(xcalloc(1, key->length), key->data, key->length);
	if (lh_table_insert(reader->spellings, found, found) < 0)
		abort();
	return found;
}

static size_t group_of(struct log_reader *reader, const struct log_record *record)
{
	struct spelling *spelling = spelling_of(reader, record);
	if (spelling->group != SIZE_MAX)
		return spelling->group;

	/* Quoted, hex and interpreted spellings meet in the decoded one. */
	AUTO(free) char *command = log_decode(record->command, record->interpreted);
	AUTO(free) char *program = log_decode(record->program, record->interpreted);
	struct log_record plain = *record;
	plain.command = (struct span){ command, strlen(command) };
	plain.program = (struct span){ program, strlen(program) };
	plain.interpreted = true;
	struct spelling *canonical = spelling_of(reader, &plain);
	if (canonical->group != SIZE_MAX)
		return spelling->group = canonical->group;

	const char *known = record->abi != ABI_COUNT && record->number >= 0
				    ? abi_call_name(record->abi, (uint32_t)record->number)
				    : NULL;
	char *name = record->number >= 0 && !known
			     ? xasprintf("syscall %" PRId32, (int32_t)record->number)
		     : record->name.length ? xstrndup(record->name.start, record->name.length)
					   : xstrdup(known ? known : "unknown");
	struct log_summary *summary = &reader->summary;
	*APPEND(summary->groups, summary->group_count) =
		(struct log_group){ record->abi, record->number, record->verdict,
				    name,	 MOVE(command),	 MOVE(program) };
	return spelling->group = canonical->group = summary->group_count - 1;
}

static bool is_duplicate(struct log_reader *reader, const struct log_record *record)
{
	/* ausearch -i prints the time in the local style, so there the other facts must do. */
	uint32_t tag = ((record->serial / RECENT_EVENTS * 31 + record->pid) * 2654435761U +
			(uint32_t)record->number)
			       << 1 |
		       1;
	struct recent *slot = &reader->recent[record->serial % RECENT_EVENTS];
	if (slot->tag == tag &&
	    (!slot->seconds || !record->seconds || slot->seconds == record->seconds))
		return true;
	*slot = (struct recent){ tag, record->seconds };
	return false;
}

static void count_record(struct log_reader *reader, const struct log_record *record)
{
	/* A kill shows twice when the crash that it caused is logged too. */
	bool crash = record->number < 0 && !record->name.length;
	if ((crash && record->pid && record->pid == reader->last_killed) ||
	    (record->serial && is_duplicate(reader, record))) {
		reader->summary.duplicates++;
		return;
	}
	if (!crash && verdict_errno(record->verdict) < 0 && !verdict_allows(record->verdict))
		reader->last_killed = record->pid;
	size_t index = group_of(reader, record);
	struct log_group *group = &reader->summary.groups[index];
	++*(record->serial ? &group->with_serial : &group->without_serial);
}

static void note_losses(struct log_summary *summary, const char *line)
{
	const char *lost = strstr(line, "audit_lost=");
	uint64_t count = lost ? strtoull(lost + strlen("audit_lost="), NULL, 10) : 0;
	summary->lost = count > summary->lost ? count : summary->lost;
	summary->throttled |= strstr(line, "callbacks suppressed") ||
			      strstr(line, "backlog limit exceeded") ||
			      strstr(line, "audit: rate limit exceeded");
}

static void take_line(struct log_reader *reader)
{
	struct log_summary *summary = &reader->summary;
	const char *line = buf_text(&reader->lines.line);
	line = text_after(line, "\xef\xbb\xbf") ? line + 3 : line;
	summary->lines++;
	if (reader->lines.overlong) {
		summary->unreadable++;
		return;
	}
	bool json = *line == '{' && (strstr(line, "audit") || strstr(line, "AUDIT"));
	AUTO(free) char *rewritten = json ? log_journal_to_text(line, strlen(line)) : NULL;
	struct log_record record;
	enum log_line kind = log_parse_text(rewritten ? rewritten : line, &record);
	if (kind == LINE_RECORD)
		count_record(reader, &record);
	else if (kind == LINE_UNREADABLE || (json && !rewritten))
		summary->unreadable++;
	else
		note_losses(summary, line);
}

static int take_lines(struct log_reader *reader, const char *data, size_t length, struct error *err)
{
	while (lines_take(&reader->lines, &data, &length, LOG_LINE_LIMIT)) {
		take_line(reader);
		if (reader->summary.group_count > LOG_GROUP_LIMIT ||
		    lh_table_length(reader->spellings) > 4 * LOG_GROUP_LIMIT)
			return error_set(err, -EFBIG,
					 "line %" PRIu64 ": more than the limit of %d distinct "
					 "combinations of call and program",
					 reader->summary.lines, LOG_GROUP_LIMIT);
	}
	return 0;
}

int log_feed(struct log_reader *reader, const char *data, size_t length, struct error *err)
{
	if (!length && (reader->lines.line.length || reader->lines.overlong))
		return log_feed(reader, "\n", 1, err);
	if (!reader->summary.lines && length >= 2 &&
	    (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0 ||
	     memcmp(data, "\x1f\x8b", 2) == 0))
		return error_set(err, -EINVAL,
				 "line 1: UTF-16 or compressed; give it as plain UTF-8");

	/* A carriage return that stands alone ends a line too. */
	for (const char *end; (end = memchr(data, '\r', length));) {
		size_t part = (size_t)(end - data);
		TRY(take_lines(reader, data, part, err));
		if (part + 1 == length || end[1] != '\n')
			TRY(take_lines(reader, "\n", 1, err));
		data += part + 1;
		length -= part + 1;
	}
	return take_lines(reader, data, length, err);
}
