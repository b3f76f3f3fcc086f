/* Allocation that aborts on exhaustion, so every size taken from input needs a cap. */
#pragma once

#include "base/macros.h"

#include <stdarg.h>
#include <stdlib.h>

RETURNS_NONNULL void *xcalloc(size_t count, size_t size);
RETURNS_NONNULL void *xreallocarray(void *old, size_t count, size_t size);
RETURNS_NONNULL char *xstrdup(const char *text);
RETURNS_NONNULL char *xstrndup(const char *text, size_t length);
RETURNS_NONNULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
RETURNS_NONNULL char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0);

/* A copy of `text`, or NULL for NULL. */
char *xstrdup_or_null(const char *text);

/* Appends a zeroed element to an array grown only by this macro, and gives a pointer to it. */
#define APPEND(array, count)                                                      \
	({                                                                        \
		(array) = array_grow((array), (count), sizeof(typeof(*(array)))); \
		&(array)[(count)++];                                              \
	})
RETURNS_NONNULL void *array_grow(void *array, size_t count, size_t size);

/* qsort that accepts an empty, NULL array. */
void array_sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));

static inline void free_at_exit(void *pointer_variable)
{
	free(*(void **)pointer_variable);
}
