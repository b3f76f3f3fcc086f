#include "base/process.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#define FILE_LIMIT (16 * MIB)

int process_read(const char *id, const char *name, struct buf *out)
{
	struct error ignored;
	AUTO(free) char *path = xasprintf("/proc/%s/%s", id, name);
	return file_read(path, FILE_LIMIT, out, &ignored);
}

int64_t process_number(const struct buf *text, const char *key)
{
	const char *found = strstr(buf_text(text), key);
	return found ? strtoll(found + strlen(key), NULL, 10) : 0;
}

bool process_is_init(const char *id)
{
	AUTO(buf_free) struct buf text = {};
	process_read(id, "status", &text);
	const char *line = strstr(buf_text(&text), "\nNStgid:");
	AUTO(free) char *ids = line ? xstrndup(line + 1, strcspn(line + 1, "\n")) : xstrdup("");
	/* The key, its id in our namespace, and then its id in each one further in. */
	AUTO(strv_free) struct strv words = {};
	strv_split(&words, ids, "\t");
	return words.count == 3 && text_equal(words.items[2], "1");
}
