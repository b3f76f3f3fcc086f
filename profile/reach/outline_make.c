/* Tells the kinds of file apart, and outlines the two that hold no code. */
#include "base/alloc.h"
#include "base/text.h"
#include "profile/reach/code/graph.h"

/* As much of a script as the kernel reads. */
#define FIRST_LINE_MAX 256

#define INDEX_MAGIC "glibc-ld.so.cache1.1"
#define INDEX_HEAD_SIZE 48

static void read_script(const struct buf *content, struct draft *draft)
{
	AUTO(free) char *line = xstrndup(content->data + 2, FIRST_LINE_MAX);
	line[strcspn(line, "\n")] = '\0';
	char *rest = line + strspn(line, " \t");
	draft->head.traits = OUTLINE_SCRIPT;
	draft->head.interpreter = draft_text(draft, strsep(&rest, " \t"));
	draft->head.argument = draft_text(draft, rest);
}

/* ld.so.cache, as glibc's sysdeps/generic/dl-cache.h has it. An older table may come first. */
static void read_index(const char *index, size_t length, struct draft *draft)
{
	struct {
		uint32_t flags, name, path, unused[3];
	} entry;
	uint32_t count;
	memcpy(&count, index + strlen(INDEX_MAGIC), sizeof(count));
	for (size_t at = INDEX_HEAD_SIZE; count-- && at + sizeof(entry) <= length;
	     at += sizeof(entry)) {
		memcpy(&entry, index + at, sizeof(entry));
		if (entry.path < length && strnlen(index + entry.path, TEXT_MAX) < TEXT_MAX)
			draft_edge(draft, ROOT_NODE,
				   (struct edge){ EDGE_LIBRARY,
						  .value = draft_text(draft, index + entry.path) });
	}
}

void outline_make(const struct buf *content, struct buf *block)
{
	AUTO(draft_free) struct draft draft = draft_new();
	const char *text = buf_text(content), *index = NULL, *end = text + content->length;
	if (text_after(text, INDEX_MAGIC) || text_after(text, "ld.so-1.7.0"))
		index = memmem(text, content->length, INDEX_MAGIC, strlen(INDEX_MAGIC));

	if (text_after(text, ELFMAG))
		graph_draw(content, &draft);
	else if (text_after(text, "#!"))
		read_script(content, &draft);
	else if (index && end - index >= INDEX_HEAD_SIZE)
		read_index(index, (size_t)(end - index), &draft);
	else
		draft.head.problem = draft_text(&draft, "is neither an ELF file nor a script");
	draft_finish(&draft, block);
}
