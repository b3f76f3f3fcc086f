/* A result for a model, and for a program. */
#include "base/alloc.h"
#include "base/json_span.h"
#include "base/text.h"
#include "sandbox/answer.h"

void tool_value_text(const char *value, struct buf *out)
{
	if (*value != '"') {
		buf_puts(out, value);
		return;
	}
	AUTO(buf_free) struct buf text = {};
	json_span_decode((struct json_span){ value, strchr(value, '\0') },
			 out->length ? &text : out);
	buf_add(out, text.data, text.length);
}

static void start_line(struct buf *out)
{
	if (out->length && out->data[out->length - 1] != '\n')
		buf_puts(out, "\n");
}

static const char *signal_name(const struct tool_result *result)
{
	return result->exit > 128 ? sigabbrev_np(result->exit - 128) : NULL;
}

void tool_result_tell(const struct tool_result *result, struct buf *out)
{
	if (result->error) {
		buf_puts(out, result->failure ? "sandbox error: " : "tool error: ");
		tool_value_text(result->error, out);
	}
	if (result->output && !text_equal(result->output, "\"\"")) {
		buf_puts(out, result->error ? "\n[the output so far]\n" : "");
		tool_value_text(result->output, out);
	}
	if (result->exit) {
		start_line(out);
		buf_printf(out, "[exit status %d", result->exit);
		if (signal_name(result))
			buf_printf(out, ": signal SIG%s, %s", signal_name(result),
				   sigdescr_np(result->exit - 128));
		buf_puts(out, "]");
	}
	STRV_EACH(note, &result->notes) {
		start_line(out);
		buf_printf(out, "[%s]", note);
	}
}

struct json_object *tool_result_to_json(const struct tool_result *result)
{
	struct json_object *object = json_object_new_object();
	if (result->error)
		json_set(object, "error", json_verbatim(result->error));
	if (result->failure)
		json_set_text(object, "kind", result->failure);
	if (result->output)
		json_set(object, "output", json_verbatim(result->output));
	if (result->exit)
		json_set_int(object, "exit", result->exit);
	if (signal_name(result)) {
		AUTO(free) char *name = xasprintf("SIG%s", signal_name(result));
		json_set_text(object, "signal", name);
	}
	if (result->truncated)
		json_set_int(object, "truncated", (int64_t)result->truncated);
	if (result->notes.count)
		json_set(object, "notes", json_texts(&result->notes));
	struct json_object *images = result->images.count ? json_set_array(object, "images") : NULL;
	for (size_t i = 0; i < result->images.count; i++) {
		struct json_object *image = json_push(images, json_object_new_object());
		json_set_text(image, "mimeType", result->image_types.items[i]);
		json_set_text(image, "data", result->images.items[i]);
	}
	return object;
}
