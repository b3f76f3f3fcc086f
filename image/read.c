/* read_file: text, a range of its lines, or an image. */
#include "base/file.h"
#include "base/text.h"
#include "image/tools.h"

#include <fcntl.h>
#include <inttypes.h>

/* In base64, this fills what snug passes on. */
#define IMAGE_LIMIT (6 * MIB)
#define SIGNATURE_MAX 8

static const struct format {
	const char *name, *type, *signature, *end_mark;
} formats[] = {
	{ "PNG", "image/png", "\x89PNG\r\n\x1a\n", "IEND" },
	{ "JPEG", "image/jpeg", "\xff\xd8\xff", "\xff\xd9" },
};

struct source {
	const char *path;
	int fd;
	struct buf data; /* read, and not yet used */
};

static void source_close(struct source *source)
{
	fd_close(&source->fd);
	buf_free(&source->data);
}
AUTO_VALUE(struct source, source_close)

/* Returns 0 at the end. */
static int read_more(struct source *source, struct error *err)
{
	int count = (int)buf_read(&source->data, source->fd);
	return count < 0 ? error_set(err, count, "%s: %s", source->path, strerror(-count)) : count;
}

static int read_image(struct source *source, const struct format *format, struct answer *answer,
		      struct error *err)
{
	const struct buf *data = &source->data;
	for (int count = 1; count && data->length <= IMAGE_LIMIT;)
		TRY(count = read_more(source, err));
	if (data->length > IMAGE_LIMIT)
		return error_set(err, -EFBIG,
				 "%s: larger than the limit of 6m for an image; scale it down",
				 source->path);
	/* A model's provider refuses the whole conversation over one broken image. */
	if (!memmem(data->data, data->length, format->end_mark, strlen(format->end_mark)))
		return error_set(err, -EILSEQ, "%s: a %s image that is cut short", source->path,
				 format->name);
	answer->image_type = format->type;
	text_add_base64(&answer->image, data->data, data->length);
	answer_say(answer, "%s: %s image, %zu bytes", source->path, format->name, data->length);
	return 0;
}

struct selection {
	uint64_t first, last;
	uint64_t line; /* that the next byte belongs to */
	bool within_line;
	size_t skipped; /* bytes before the first */
	struct buf text;
};

static void selection_free(struct selection *selection)
{
	buf_free(&selection->text);
}
AUTO_VALUE(struct selection, selection_free)

static void select_from(struct selection *selection, const struct buf *data)
{
	const char *at = buf_text(data), *end = at + data->length;
	while (at < end && selection->line <= selection->last) {
		bool to_the_end =
			selection->line >= selection->first && selection->last == UINT64_MAX;
		const char *newline = to_the_end ? NULL : memchr(at, '\n', (size_t)(end - at));
		size_t length = (size_t)((newline ? newline + 1 : end) - at);
		if (selection->line >= selection->first)
			buf_add(&selection->text, at, length);
		else
			selection->skipped += length;
		selection->line += newline != NULL;
		selection->within_line = !newline;
		at += length;
	}
}

static int read_text(struct source *source, struct selection *selection, struct error *err)
{
	for (int count = 1; count && selection->line <= selection->last;) {
		select_from(selection, &source->data);
		if (selection->text.length > TOOL_DATA_LIMIT)
			return error_set(
				err, -EFBIG,
				"%s: larger than the limit of 48m; read a range of its lines",
				source->path);
		source->data.length = 0;
		TRY(count = read_more(source, err));
	}
	const struct buf *text = &selection->text;
	uint64_t lines = selection->line - !selection->within_line;
	if (!text->length && selection->first > 1)
		return error_set(err, -ERANGE, "%s: has only %" PRIu64 " line%s", source->path,
				 lines, text_plural(lines));
	for (size_t at = 0, step; at < text->length; at += step)
		if (!(step = text_utf8_length(text->data + at, text->length - at)))
			return error_set(err, -EILSEQ, "%s: not UTF-8 text at byte %zu",
					 source->path, selection->skipped + at);
	return 0;
}

int read_file(const struct request *request, struct answer *answer, struct error *err)
{
	uint64_t first = request->numbers[0], last = request->numbers[1];
	if (last && last < first)
		return error_set(err, -EINVAL, "end_line is before start_line");
	const char *path = request->texts[0].data;
	AUTO(source_close) struct source source = { path, open(path, O_RDONLY | O_CLOEXEC) };
	if (source.fd < 0)
		return error_errno(err, "%s", path);
	for (int count = 1; count && source.data.length < SIGNATURE_MAX;)
		TRY(count = read_more(&source, err));
	for (size_t i = 0; i < COUNT(formats); i++)
		if (text_after(buf_text(&source.data), formats[i].signature))
			return read_image(&source, &formats[i], answer, err);

	AUTO(selection_free)
	struct selection selection = { first, last ? last : UINT64_MAX, .line = 1 };
	TRY(read_text(&source, &selection, err));
	answer_add(answer, selection.text.data, selection.text.length);
	return 0;
}
