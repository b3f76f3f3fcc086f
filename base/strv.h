/* A list of owned strings that can be used as an argv. Zero is the empty list. */
#pragma once

#include "base/macros.h"

struct strv {
	char **items; /* ends with NULL unless the list is empty */
	size_t count;
};

/* Declares `item` and runs over the list. */
#define STRV_EACH(item, list)                                                                      \
	for (char **item##_at = (list)->items, *(item) = NULL; item##_at && ((item) = *item##_at); \
	     item##_at++)

/* A fixed set or list of strings is an array that ends with NULL. This makes one in place. */
#define TEXTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Declares `item` and runs over such an array, which may itself be NULL. */
#define TEXTS_EACH(item, texts)                                      \
	for (const char *const *item##_at = (texts), *(item) = NULL; \
	     item##_at && ((item) = *item##_at); item##_at++)

bool texts_contain(const char *const *texts, const char *text);

/* Appends a copy of each argument. */
#define strv_add(list, ...) strv_extend(list, TEXTS(__VA_ARGS__))

/* Appends a copy of each string of such an array. */
void strv_extend(struct strv *list, const char *const *texts);
void strv_append(struct strv *list, const struct strv *more);
void strv_addf(struct strv *list, const char *format, ...) PRINTF_LIKE(2, 3);
void strv_add_unique(struct strv *list, const char *text);

/* In a list of NAME=VALUE, the last with this name, which may itself go on with =VALUE; or NULL. */
const char *settings_find(const struct strv *list, const char *name);

/* Appends the non-empty pieces of `text` between any of `separators`. */
void strv_split(struct strv *list, const char *text, const char *separators);

bool strv_contains(const struct strv *list, const char *text);
void strv_sort(struct strv *list);
RETURNS_NONNULL char *strv_join(const struct strv *list, const char *separator);

void strv_free(struct strv *list);
AUTO_VALUE(struct strv, strv_free)
