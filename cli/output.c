#include "cli/output.h"

#include "base/alloc.h"
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

static const char *const colours[] = {
	[STYLE_BOLD] = "1",   [STYLE_DIM] = "2",   [STYLE_GOOD] = "32",
	[STYLE_BAD] = "1;31", [STYLE_WARN] = "33",
};

static bool progress_shown;

static bool is_screen(int fd)
{
	return isatty(fd) && !text_equal(getenv("TERM"), "dumb");
}

static bool wants_colour(void)
{
	const char *refusal = getenv("NO_COLOR");
	return !(refusal && *refusal) && is_screen(STDOUT_FILENO);
}

void out_styled(enum style style, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *text = xvasprintf(format, args);
	va_end(args);

	bool ends_line = *format && format[strlen(format) - 1] == '\n';
	if (ends_line)
		text[strlen(text) - 1] = '\0';
	AUTO(free) char *safe = text_printable(text, false);
	out_progress_end();
	if (colours[style] && wants_colour())
		printf("\033[%sm%s\033[0m", colours[style], safe);
	else
		fputs(safe, stdout);
	if (ends_line)
		putchar('\n');
}

/* JSON escapes the ASCII controls itself, but not those above, which a terminal obeys too. */
static void put_json(const char *text)
{
	out_progress_end();
	for (const char *lead; (lead = strchr(text, '\xc2')); text = lead + 1 + (lead[1] != '\0')) {
		unsigned char next = (unsigned char)lead[1];
		bool control = next >= 0x80 && next < 0xa0;
		fwrite(text, 1, (size_t)(lead - text) + (control ? 0 : 1U + (next != 0)), stdout);
		if (control)
			printf("\\u%04x", next);
	}
	fputs(text, stdout);
}

void out_json(struct json_object *result)
{
	AUTO(free) char *text = json_pretty(result);
	put_json(text);
}

void out_json_line(struct json_object *result)
{
	put_json(json_compact(result));
	putchar('\n');
}

void out_json_written(const char *path)
{
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", true);
	json_set_text(result, "written", path);
	out_json(result);
}

void out_note(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *text = xvasprintf(format, args);
	va_end(args);

	AUTO(free) char *safe = text_printable(text, false);
	out_progress_end();
	fflush(stdout);
	fprintf(stderr, "snug: %s\n", safe);
}

void out_error(const struct error *err, bool json)
{
	out_note("%s", err->text);
	if (!json)
		return;
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "ok", false);
	json_set_text(result, "error", err->text);
	out_json(result);
}

static void out_progress(const char *activity, size_t done, size_t total)
{
	if (!activity)
		out_progress_end();
	if (!activity || !is_screen(STDERR_FILENO))
		return;
	AUTO(free) char *safe = text_printable(activity, false);
	fflush(stdout);
	if (total)
		fprintf(stderr, "\r\033[K%.60s %zu/%zu", safe, done, total);
	else
		fprintf(stderr, "\r\033[K%.70s...", safe);
	progress_shown = true;
}

void out_progress_end(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

const struct feedback out_feedback = { out_progress, out_note };

void out_notes(const struct strv *notes)
{
	STRV_EACH(note, notes)
		out_note("%s", note);
}
