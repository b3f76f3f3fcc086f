#include "image/answer.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

#include <sys/param.h>
#include <unistd.h>

#define PIECE (64 * KIB)

static void begin(struct answer *answer)
{
	if (!answer->begun)
		buf_puts(&answer->unsent, "{\"output\":\"");
	answer->begun = true;
}

static void send_unsent(struct answer *answer)
{
	if (fd_write_all(STDOUT_FILENO, answer->unsent.data, answer->unsent.length) < 0)
		_exit(1);
	answer->unsent.length = 0;
}

static void escape_held(struct answer *answer, size_t length)
{
	AUTO(json_object_put)
	struct json_object *text = json_bytes(buf_text(&answer->held), length);
	const char *quoted = json_compact(text);
	begin(answer);
	buf_add(&answer->unsent, quoted + 1, strlen(quoted) - 2);
	buf_consume(&answer->held, length);
}

void answer_add(struct answer *answer, const char *data, size_t length)
{
	for (size_t done = 0; done < length; done += PIECE) {
		buf_add(&answer->held, data + done, MIN(length - done, PIECE));
		escape_held(answer, text_whole_length(answer->held.data, answer->held.length));
		if (answer->unsent.length >= PIECE)
			send_unsent(answer);
	}
}

void answer_say(struct answer *answer, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *text = xvasprintf(format, args);
	va_end(args);
	answer_add(answer, text, strlen(text));
}

void answer_flush(struct answer *answer)
{
	begin(answer);
	send_unsent(answer);
}

void answer_finish(struct answer *answer, const char *error)
{
	AUTO(json_object_put) struct json_object *rest = json_object_new_object();
	if (error)
		json_set_text(rest, "error", error);
	if (answer->exit)
		json_set_int(rest, "exit", answer->exit);
	if (answer->notes.count)
		json_set(rest, "notes", json_texts(&answer->notes));
	if (answer->image_type) {
		struct json_object *image =
			json_push(json_set_array(rest, "images"), json_object_new_object());
		json_set_text(image, "mimeType", answer->image_type);
		json_set_text(image, "data", answer->image.data);
	}

	const char *members = json_compact(rest);
	if (answer->begun || !error) {
		escape_held(answer, answer->held.length);
		buf_puts(&answer->unsent, json_object_object_length(rest) ? "\"," : "\"");
		members++;
	}
	buf_puts(&answer->unsent, members);
	buf_puts(&answer->unsent, "\n");
	send_unsent(answer);
}
