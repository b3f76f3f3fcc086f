#include "base/strv.h"

#include "base/alloc.h"
#include "base/buf.h"

#include <string.h>

static void adopt(struct strv *list, char *text)
{
	if (!list->items)
		list->items = xcalloc(1, sizeof(char *));
	list->items = array_grow(list->items, list->count + 1, sizeof(char *));
	list->items[list->count++] = text;
}

void strv_extend(struct strv *list, const char *const *texts)
{
	TEXTS_EACH(text, texts)
		adopt(list, xstrdup(text));
}

void strv_append(struct strv *list, const struct strv *more)
{
	STRV_EACH(text, more)
		strv_add(list, text);
}

void strv_addf(struct strv *list, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	adopt(list, xvasprintf(format, args));
	va_end(args);
}

void strv_add_unique(struct strv *list, const char *text)
{
	if (!strv_contains(list, text))
		strv_add(list, text);
}

void strv_split(struct strv *list, const char *text, const char *separators)
{
	while (*(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);
		adopt(list, xstrndup(text, length));
		text += length;
	}
}

bool texts_contain(const char *const *texts, const char *text)
{
	TEXTS_EACH(item, texts)
		if (strcmp(item, text) == 0)
			return true;
	return false;
}

bool strv_contains(const struct strv *list, const char *text)
{
	return texts_contain((const char *const *)list->items, text);
}

const char *settings_find(const struct strv *list, const char *name)
{
	size_t length = strcspn(name, "=");
	for (size_t i = list->count; i-- > 0;)
		if (strncmp(list->items[i], name, length) == 0 && list->items[i][length] == '=')
			return list->items[i];
	return NULL;
}

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list)
{
	array_sort(list->items, list->count, sizeof(char *), compare);
}

char *strv_join(const struct strv *list, const char *separator)
{
	struct buf joined = {};
	for (size_t i = 0; i < list->count; i++) {
		if (i)
			buf_puts(&joined, separator);
		buf_puts(&joined, list->items[i]);
	}
	return buf_take(&joined);
}

void strv_free(struct strv *list)
{
	STRV_EACH(text, list)
		free(text);
	free(list->items);
	*list = (struct strv){};
}
