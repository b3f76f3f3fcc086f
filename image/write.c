/* write_file and edit_file. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "image/tools.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PLACES_SHOWN 5
#define LINKS_MAX 40

/* Every profile allows this call, since the runtime makes it. libc's fstat() is another. */
static struct stat status_of(int fd)
{
	struct stat status = {};
	syscall(SYS_fstat, fd, &status);
	return status;
}

static void warn_unless_kept(int fd, struct answer *answer)
{
	AUTO(fd_close) int work = open(".", O_RDONLY | O_CLOEXEC);
	if (status_of(fd).st_dev != status_of(work).st_dev)
		answer_say(answer, "; it is outside /work, so it is gone when this call ends");
}

static int create(const char *path)
{
	return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

int write_file(const struct request *request, struct answer *answer, struct error *err)
{
	const char *path = request->texts[0].data;
	const struct buf *content = &request->texts[1];
	AUTO(fd_close) int fd = create(path);
	if (fd < 0 && errno == ENOENT && path_base(path) != path) {
		AUTO(free) char *folder = xstrndup(path, (size_t)(path_base(path) - path));
		TRY(file_make_dirs(folder, 0777, err));
		fd = create(path);
	}
	if (fd < 0 || fd_write_all(fd, content->data, content->length) < 0)
		return error_errno(err, "%s", path);
	answer_say(answer, "wrote %zu bytes to %s", content->length, path);
	warn_unless_kept(fd, answer);
	return 0;
}

static bool ends_lines_with_crlf(const struct buf *text)
{
	size_t lines = text_count_lines(text->data, text->length), with_return = 0;
	for (size_t i = 1; i < text->length; i++)
		with_return += text->data[i] == '\n' && text->data[i - 1] == '\r';
	return lines && with_return == lines;
}

/* A model writes "\n" whatever the file has. */
static void add_lines(struct buf *out, const struct buf *text, bool crlf)
{
	for (size_t i = 0; i < text->length; i++) {
		if (crlf && text->data[i] == '\n' && (!i || text->data[i - 1] != '\r'))
			buf_puts(out, "\r");
		buf_add(out, &text->data[i], 1);
	}
}

static size_t line_at(const struct buf *text, size_t offset)
{
	return text_count_lines(text->data, offset) + 1;
}

static int find_once(const struct buf *text, const struct buf *old, size_t *offset,
		     struct error *err)
{
	AUTO(strv_free) struct strv lines = {};
	for (size_t from = 0; lines.count <= PLACES_SHOWN; from = *offset + 1) {
		const char *found =
			memmem(buf_text(text) + from, text->length - from, old->data, old->length);
		if (!found)
			break;
		*offset = (size_t)(found - text->data);
		if (lines.count < PLACES_SHOWN)
			strv_addf(&lines, "%zu", line_at(text, *offset));
		else
			strv_add(&lines, "...");
	}
	if (!lines.count)
		return error_set(err, -ENOENT,
				 "\"old\" was not found; it must match exactly, spaces included");
	AUTO(free) char *list = strv_join(&lines, ", ");
	if (lines.count > 1)
		return error_set(
			err, -EEXIST,
			"\"old\" occurs more than once, at lines %s; add text from around it",
			list);
	return 0;
}

/* The file that a link leads to. realpath() would add to the calls that every tool can reach. */
static char *past_links(const char *path)
{
	char *now = xstrdup(path), target[PATH_MAX];
	ssize_t length;
	for (int i = 0; i < LINKS_MAX && (length = readlink(now, target, sizeof(target))) > 0;
	     i++) {
		AUTO(free) char *link = now;
		now = xasprintf("%.*s%.*s", *target == '/' ? 0 : (int)(path_base(link) - link),
				link, (int)length, target);
	}
	return now;
}

/* Through a second file, so that a limit which strikes halfway loses nothing. */
static int replace(const char *path, const struct buf *text, struct error *err)
{
	AUTO(free) char *real = past_links(path);
	AUTO(fd_close) int old = open(real, O_WRONLY | O_CLOEXEC);
	if (old < 0)
		return error_errno(err, "%s", path);
	AUTO(free)
	char *draft =
		xasprintf("%.*s.edit-%08x", (int)(path_base(real) - real), real, arc4random());
	if (file_create(draft, buf_text(text), text->length, status_of(old).st_mode & ACCESSPERMS,
			err) == 0 &&
	    rename(draft, real) == 0)
		return 0;
	int r = error_errno(err, "%s", path);
	unlink(draft);
	return r;
}

int edit_file(const struct request *request, struct answer *answer, struct error *err)
{
	const char *path = request->texts[0].data;
	if (!request->texts[1].length)
		return error_set(err, -EINVAL, "\"old\" is empty; write_file makes a new file");
	AUTO(buf_free) struct buf text = {}, old = {}, edited = {};
	TRY(file_read(path, TOOL_DATA_LIMIT, &text, err));
	bool crlf = ends_lines_with_crlf(&text);
	add_lines(&old, &request->texts[1], crlf);
	size_t offset = 0;
	if (find_once(&text, &old, &offset, err) < 0)
		return error_wrap(err, -EINVAL, "%s", path);

	buf_add(&edited, text.data, offset);
	add_lines(&edited, &request->texts[2], crlf);
	buf_add(&edited, text.data + offset + old.length, text.length - offset - old.length);
	TRY(replace(path, &edited, err));
	answer_say(answer, "edited %s at line %zu", path, line_at(&text, offset));
	return 0;
}
