#include "base/error.h"

#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

void error_format(struct error *err, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	/* Formatted apart first, since an argument may be err->text itself. */
	AUTO(free) char *text = xvasprintf(format, args);
	va_end(args);
	snprintf(err->text, sizeof(err->text), "%s", text);
}

void error_prefix(struct error *err, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *context = xvasprintf(format, args);
	va_end(args);
	error_format(err, "%s: %s", context, err->text);
}

int error_format_errno(struct error *err, const char *format, ...)
{
	int cause = errno;
	va_list args;
	va_start(args, format);
	AUTO(free) char *context = xvasprintf(format, args);
	va_end(args);
	error_format(err, "%s: %s", context, strerror(cause));
	return -cause;
}
