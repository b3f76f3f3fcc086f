/* Functions return 0 or a negative errno, and say what went wrong in a struct error. */
#pragma once

#include "base/macros.h"

#include <errno.h>

struct error {
	char text[2048]; /* outermost context first; may quote untrusted text */
};

void error_format(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
int error_format_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* These are macros so that the compiler and the analyser can see that the result is negative. */

/* Sets the message and gives `code`. */
#define error_set(err, code, ...) (error_format(err, __VA_ARGS__), error_code(code))
/* Puts "CONTEXT: " before the message and gives `code`. */
#define error_wrap(err, code, ...) (error_prefix(err, __VA_ARGS__), error_code(code))
/* Sets the message to "TEXT: strerror(errno)" and gives -errno. */
#define error_errno(err, ...) error_code(error_format_errno(err, __VA_ARGS__))

static inline int error_code(int code)
{
	return code < 0 ? code : -EIO;
}
