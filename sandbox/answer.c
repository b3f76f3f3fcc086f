/* Reads a result from what an entrypoint printed. */
#include "sandbox/answer.h"

#include "base/alloc.h"
#include "base/json_span.h"
#include "base/text.h"
#include "sandbox/causes.h"

#include <sys/param.h>

#define NOTES_MAX 8
#define NOTE_LIMIT 500
#define IMAGES_MAX 20
/* The official MCP client ends a session over a message of 10 MiB. */
#define IMAGES_LIMIT (8 * MIB)
#define LONGEST_ESCAPE 6
#define CUT_MARK_ROOM 128

static char *quote(const char *text, size_t length)
{
	AUTO(json_object_put) struct json_object *value = json_bytes(text, length);
	return xstrdup(json_compact(value));
}

struct tool_result tool_result_failure(const char *kind, const char *message)
{
	return (struct tool_result){ .error = quote(message, strlen(message)), .failure = kind };
}

/* Many languages give signal N as -N. */
static bool read_exit(struct json_span given, int *out)
{
	AUTO(json_object_put) struct json_object *number = json_span_scalar(given);
	int status = json_object_get_int(number);
	*out = status < 0 && status > -128 ? 128 - status : status;
	return !json_span_kind(given) ||
	       (json_object_is_type(number, json_type_int) && *out >= 0 && *out <= 255);
}

static bool is_base64(const char *data)
{
	const char *padding = data + strspn(data, BASE64_DIGITS);
	return *data && strlen(data) % 4 == 0 && texts_contain(TEXTS("", "=", "=="), padding);
}

static bool read_images(struct json_span images, struct tool_result *result)
{
	size_t bytes = 0, dropped = 0;
	for (struct json_cursor each = { images }; json_span_next(&each);) {
		AUTO(free) char *type = json_span_text(json_span_get(each.value, "mimeType"));
		AUTO(free) char *data = json_span_text(json_span_get(each.value, "data"));
		if (!type || !data || !is_base64(data) ||
		    !texts_contain(TEXTS("image/png", "image/jpeg", "image/gif", "image/webp"),
				   type))
			return false;
		if (bytes + strlen(data) > IMAGES_LIMIT || result->images.count == IMAGES_MAX) {
			dropped++;
			continue;
		}
		bytes += strlen(data);
		strv_add(&result->image_types, type);
		strv_add(&result->images, data);
	}
	if (dropped)
		strv_addf(&result->notes, "%zu image%s left out: an answer holds %d, of 6m in all",
			  dropped, dropped == 1 ? " was" : "s were", IMAGES_MAX);
	return !json_span_kind(images) || json_span_kind(images) == '[';
}

static void read_notes(struct json_span notes, struct strv *out)
{
	for (struct json_cursor each = { notes };
	     out->count < NOTES_MAX && json_span_next(&each);) {
		AUTO(free) char *note = json_span_text(each.value);
		if (note)
			strv_addf(out, "%.*s",
				  (int)text_whole_length(note, MIN(strlen(note), NOTE_LIMIT)),
				  note);
	}
}

/* Gives what is wrong with it, or NULL. A tool cannot pass for the sandbox: `kind` is not read. */
static const char *read_answer(const struct buf *out, struct tool_result *result)
{
	static const char none[] = "no {\"output\"} or {\"error\"}";
	struct error ignored;
	struct json_span whole, output = {}, error = {}, status = {}, notes = {}, images = {};
	if (json_span_of(buf_text(out), out->length, &whole, &ignored) < 0)
		return none;
	for (struct json_cursor each = { whole }; json_span_next(&each);) {
		output = json_span_is(each.key, "output") ? each.value : output;
		error = json_span_is(each.key, "error") ? each.value : error;
		status = json_span_is(each.key, "exit") ? each.value : status;
		notes = json_span_is(each.key, "notes") ? each.value : notes;
		images = json_span_is(each.key, "images") ? each.value : images;
	}
	if (json_span_kind(error))
		result->error = json_span_compact(error);
	if (result->error ? json_span_kind(output) : output.start != NULL)
		result->output = json_span_compact(output);
	if (!result->output && !result->error)
		return none;
	read_notes(notes, &result->notes);
	if (!read_exit(status, &result->exit))
		return "an \"exit\" that is no status from 0 to 255";
	if (!read_images(images, result))
		return "\"images\" that are no list of {\"mimeType\", \"data\" in base64}";
	return NULL;
}

/* Appends the text of `output` in an answer that was cut off. False if none had been begun. */
static bool read_beginning(const struct buf *out, struct buf *text)
{
	const char *end = buf_text(out) + out->length;
	struct json_token brace = json_token_at(buf_text(out), end),
			  key = json_token_at(brace.end, end), colon = json_token_at(key.end, end),
			  value = json_token_at(colon.end, end);
	if (brace.kind != '{' || key.kind != TOKEN_STRING || colon.kind != ':' ||
	    *value.start != '"' ||
	    !json_span_is((struct json_span){ key.start, key.end }, "output"))
		return false;

	/* It may end in the middle of an escape or a character. */
	AUTO(buf_free) struct buf closed = {};
	size_t length = (size_t)(value.end - value.start) - (value.kind == TOKEN_STRING);
	for (size_t less = 0; less < LONGEST_ESCAPE && less < length; less++) {
		struct error ignored;
		closed.length = 0;
		buf_add(&closed, value.start, length - less);
		buf_puts(&closed, "\"");
		if (json_check(closed.data, closed.length, &ignored) == 0) {
			tool_value_text(closed.data, text);
			return true;
		}
	}
	return false;
}

/* What the entrypoint had sent of its output, and then its stderr; NULL if it had not begun. */
static char *output_so_far(const struct outcome *outcome)
{
	AUTO(buf_free) struct buf text = {};
	if (!read_beginning(&outcome->out, &text))
		return NULL;
	size_t length = outcome->errors.length;
	while (length && outcome->errors.data[length - 1] == '\n')
		length--;
	buf_puts(&text, text.length && length ? "\n" : "");
	buf_add(&text, outcome->errors.data, length);
	return quote(text.data, text.length);
}

static char *explain_silence(const struct outcome *outcome, const char *fault, bool has_output)
{
	AUTO(free) char *ending = has_output ? outcome_cause(outcome) : outcome_text(outcome);
	AUTO(free) char *printed = text_excerpt(has_output ? "" : buf_text(&outcome->out), 200);
	return xasprintf("the entrypoint gave %s%s%s; %s", fault, *printed ? " but printed " : "",
			 printed, ending);
}

/* Keeps the head and the tail, in whole lines unless those are very long. */
static void cut_text(const struct buf *text, size_t limit, struct buf *out, size_t *truncated)
{
	size_t half = (limit - CUT_MARK_ROOM) / 2, near = half / 8;
	const char *start = text->data, *end = start + text->length;
	const char *head_end = start + text_whole_length(start, half), *tail = end - half;
	const char *newline = memrchr(head_end - near, '\n', near);
	head_end = newline ? newline + 1 : head_end;
	newline = memchr(tail, '\n', near);
	tail = newline ? newline + 1 : tail;
	while ((*tail & 0xc0) == 0x80)
		tail++;

	size_t head = (size_t)(head_end - start), gap = (size_t)(tail - head_end);
	size_t first = text_count_lines(start, head) + 1;
	AUTO(free) char *size = text_from_size(limit);
	buf_add(out, start, head);
	buf_printf(out, "%s[truncated to %s: %zu bytes are left out here, lines %zu to %zu]\n",
		   head_end[-1] == '\n' ? "" : "\n", size, gap, first,
		   first + text_count_lines(head_end, gap - 1));
	buf_add(out, tail, (size_t)(end - tail));
	*truncated += gap;
}

static void cut_value(char **value, size_t limit, size_t *truncated)
{
	/* No text is longer than its JSON. */
	if (!*value || !limit || strnlen(*value, limit + 1) <= limit)
		return;
	AUTO(buf_free) struct buf text = {}, kept = {};
	tool_value_text(*value, &text);
	if (text.length <= limit)
		return;
	cut_text(&text, limit, &kept, truncated);
	free(*value);
	*value = quote(kept.data, kept.length);
}

struct tool_result tool_result_of(const struct outcome *outcome)
{
	struct tool_result result = {};
	const char *kind = outcome_kind(outcome), *fault = read_answer(&outcome->out, &result);
	if (kind || fault) {
		char *output = fault ? output_so_far(outcome) : MOVE(result.output);
		AUTO(free)
		char *message = !kind	 ? explain_silence(outcome, fault, output)
				: output ? outcome_cause(outcome)
					 : outcome_text(outcome);
		tool_result_free(&result);
		result = tool_result_failure(kind ? kind : "protocol", message);
		result.output = output;
	}

	size_t limit = outcome->limits.answer;
	limit = !limit && result.failure ? ANSWER_FOR_MODELS : limit;
	cut_value(&result.output, limit, &result.truncated);
	cut_value(&result.error, limit, &result.truncated);
	if (tool_result_failed(&result))
		causes_note(outcome, &result);
	return result;
}

void tool_result_free(struct tool_result *result)
{
	free(result->output);
	free(result->error);
	strv_free(&result->notes);
	strv_free(&result->image_types);
	strv_free(&result->images);
	*result = (struct tool_result){};
}
