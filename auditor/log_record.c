#include "auditor/log_record.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/seccomp/action.h"

#include <ctype.h>
#include <signal.h>

#define ENRICHED "\x1d"

enum type {
	TYPE_OTHER,
	TYPE_SECCOMP,
	TYPE_ABNORMAL_END
};

/* Only the text before the first field counts, since a program chooses its own name. */
static enum type type_of(const char *line, const char *fields)
{
	static const struct {
		const char *word;
		enum type type;
	} words[] = {
		{ "type=SECCOMP ", TYPE_SECCOMP },	 { "type=1326 ", TYPE_SECCOMP },
		{ ": SECCOMP ", TYPE_SECCOMP },		 { "type=ANOM_ABEND ", TYPE_ABNORMAL_END },
		{ "type=1701 ", TYPE_ABNORMAL_END },	 { ": ANOM_ABEND ", TYPE_ABNORMAL_END },
		{ "type=UNKNOWN[1326] ", TYPE_SECCOMP },
	};
	if (text_after(line, "type=SECCOMP ") || text_after(line, "SECCOMP "))
		return TYPE_SECCOMP;
	for (size_t i = 0; i < COUNT(words); i++)
		if (memmem(line, (size_t)(fields - line), words[i].word, strlen(words[i].word)))
			return words[i].type;
	return TYPE_OTHER;
}

static const char *find_last(const char *start, const char *end, const char *key)
{
	size_t length = strlen(key);
	while (end > start && (end = memrchr(start, '=', (size_t)(end - start))))
		if ((size_t)(end + 1 - start) >= length &&
		    memcmp(end + 1 - length, key, length) == 0)
			return end + 1;
	return NULL;
}

static struct span word_at(const char *value)
{
	return (struct span){ value, value ? strcspn(value, " \r" ENRICHED) : 0 };
}

static bool span_is(struct span span, const char *text)
{
	return span.length == strlen(text) && memcmp(span.start, text, span.length) == 0;
}

static void read_stamp(const char *line, const char *fields, struct log_record *out)
{
	const char *open = memmem(line, (size_t)(fields - line), "audit(", 6);
	const char *close = open ? memchr(open, ')', (size_t)(fields - open)) : NULL;
	const char *colon = close ? memrchr(open, ':', (size_t)(close - open)) : NULL;
	if (!colon)
		return;
	char *end;
	unsigned long seconds = strtoul(open + 6, &end, 10);
	out->seconds = *end == '.' && end - open > 10 ? (uint32_t)seconds : 0;
	out->serial = (uint32_t)strtoul(colon + 1, NULL, 10);
}

static bool read_verdict(struct span code, uint32_t *out)
{
	static const struct {
		const char *word;
		uint32_t kind;
	} words[] = {
		{ "kill", SECCOMP_RET_KILL_THREAD },
		{ "kill-thread", SECCOMP_RET_KILL_THREAD },
		{ "kill-process", SECCOMP_RET_KILL_PROCESS },
		{ "trap", SECCOMP_RET_TRAP },
		{ "errno", SECCOMP_RET_ERRNO },
		{ "user-notify", SECCOMP_RET_USER_NOTIF },
		{ "trace", SECCOMP_RET_TRACE },
		{ "log", SECCOMP_RET_LOG },
		{ "allow", SECCOMP_RET_ALLOW },
	};
	for (size_t i = 0; code.length && *code.start != '0' && i < COUNT(words); i++) {
		*out = words[i].kind;
		if (span_is(code, words[i].word))
			return true;
	}
	/* Also "unknown-seccomp-code(0x7ffc0000)", from an ausearch older than the verdict. */
	const char *hex = code.length ? memmem(code.start, code.length, "0x", 2) : NULL;
	*out = hex ? (uint32_t)strtoul(hex, NULL, 16) & SECCOMP_RET_ACTION_FULL : 0;
	return hex != NULL;
}

static void read_call(struct span arch, struct span call, struct log_record *out)
{
	char word[48] = "";
	memcpy(word, arch.start, arch.length < sizeof(word) ? arch.length : 0);
	const char *unknown = text_after(call.start, "unknown-syscall(");
	unknown = unknown ? unknown : text_after(call.start, "unknown(");
	bool numbered = unknown || isdigit((unsigned char)*call.start) || *call.start == '-';
	uint32_t number =
		numbered ? (uint32_t)strtoul(unknown ? unknown : call.start, NULL, 10) : 0;

	char *end;
	uint32_t audit = (uint32_t)strtoul(word, &end, 16);
	out->interpreted = *end != '\0';
	if (out->interpreted && abi_find(text_equal(word, "armeb") ? "arm" : word, &out->abi))
		audit = abis[out->abi].audit;
	if (!abi_of_call(audit, number, &out->abi))
		out->abi = ABI_COUNT;

	memset(word, 0, sizeof(word));
	memcpy(word, call.start, !numbered && call.length < sizeof(word) ? call.length : 0);
	if (numbered || (out->abi != ABI_COUNT && abi_call_number(out->abi, word, &number)))
		out->number = number;
	else
		out->name = call;
}

/* The fields after the names are looked for from the end, past anything that the names hold. */
enum log_line log_parse_text(const char *line, struct log_record *out)
{
	const char *fields = strstr(line, "uid=");
	const char *end = line + strcspn(line, ENRICHED);
	enum type type = type_of(line, fields ? fields : end);
	if (type == TYPE_OTHER)
		return LINE_OTHER;

	*out = (struct log_record){ ABI_COUNT, -1, SECCOMP_RET_KILL_PROCESS };
	const char *command = fields && fields < end ? strstr(fields, " comm=") : NULL;
	const char *signal = command ? find_last(command, end, " sig=") : NULL;
	if (!signal)
		return type == TYPE_SECCOMP ? LINE_UNREADABLE : LINE_OTHER;
	const char *names_end = signal - strlen(" sig=");
	const char *program = find_last(command, names_end, " exe=");
	const char *pid = find_last(fields, command, " pid=");
	command += strlen(" comm=");
	const char *command_end = program ? program - strlen(" exe=") : names_end;
	out->command = (struct span){ command,
				      command_end > command ? (size_t)(command_end - command) : 0 };
	out->program = (struct span){ program ? program : "",
				      program ? (size_t)(names_end - program) : 0 };
	out->pid = pid ? (uint32_t)strtoul(pid, NULL, 10) : 0;
	read_stamp(line, fields, out);

	if (type == TYPE_ABNORMAL_END) {
		out->interpreted = span_is(word_at(signal), "SIGSYS");
		return out->interpreted || strtol(signal, NULL, 10) == SIGSYS ? LINE_RECORD
									      : LINE_OTHER;
	}
	struct span arch = word_at(find_last(signal, end, " arch="));
	struct span call = word_at(find_last(signal, end, " syscall="));
	if (!arch.length || !call.length ||
	    !read_verdict(word_at(find_last(signal, end, " code=")), &out->verdict))
		return LINE_UNREADABLE;
	read_call(arch, call, out);
	return LINE_RECORD;
}

/* The journal gives a value that is not text as a list of bytes. */
static void add_value(struct buf *out, struct json_object *value)
{
	if (json_as_text(value))
		buf_puts(out, json_as_text(value));
	JSON_EACH(byte, value)
		buf_add(out, &(char){ (char)json_object_get_int(byte) }, 1);
}

char *log_journal_to_text(const char *line, size_t length)
{
	struct error ignored;
	AUTO(json_object_put) struct json_object *entry = NULL;
	if (json_parse(line, length, JSON_STRICT, &entry, &ignored) < 0)
		return NULL;

	struct buf text = {};
	const char *type = json_get_text(entry, "_AUDIT_TYPE"),
		   *id = json_get_text(entry, "_AUDIT_ID");
	const char *time = json_get_text(entry, "_SOURCE_REALTIME_TIMESTAMP");
	if (type)
		buf_printf(&text, "type=%s audit(%.*s.0:%s): ", type,
			   time && strlen(time) > 6 ? (int)strlen(time) - 6 : 0, time ? time : "",
			   id ? id : "");
	add_value(&text, json_get(entry, "MESSAGE"));

	/* The same facts are also fields of the entry, which is all there is if the message was
	 * cut. */
	static const char *const fields[][2] = {
		{ " uid=0 pid=", "_PID" },	   { " comm=\"", "_COMM" },
		{ "\" exe=\"", "_EXE" },	   { "\" sig=", "_AUDIT_FIELD_SIG" },
		{ " arch=", "_AUDIT_FIELD_ARCH" }, { " syscall=", "_AUDIT_FIELD_SYSCALL" },
		{ " code=", "_AUDIT_FIELD_CODE" },
	};
	bool cut = type && !strstr(buf_text(&text), " sig=");
	for (size_t i = 0; cut && i < COUNT(fields); i++) {
		buf_puts(&text, fields[i][0]);
		add_value(&text, json_get(entry, fields[i][1]));
	}
	return buf_take(&text);
}

char *log_decode(struct span field, bool interpreted)
{
	AUTO(free) char *text = xstrndup(field.start, field.length);
	size_t length = strlen(text);
	if (length >= 2 && text[0] == '"' && text[length - 1] == '"')
		return xstrndup(text + 1, length - 2);
	if (interpreted || length % 2 || text[strspn(text, "0123456789ABCDEFabcdef")])
		return MOVE(text);
	for (size_t i = 0; i < length; i += 2)
		text[i / 2] = (char)strtoul((char[]){ text[i], text[i + 1], '\0' }, NULL, 16);
	return xstrndup(text, length / 2);
}
