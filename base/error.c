#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

int error_set(struct error *err, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(err->message, sizeof err->message, format, arguments);
	va_end(arguments);
	err->code = code > 0 ? code : EIO;
	return err->code;
}

int error_prefix(struct error *err, const char *format, ...)
{
	const struct error cause = *err;
	char context[sizeof err->message];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(context, sizeof context, format, arguments);
	va_end(arguments);
	return error_set(err, cause.code, "%s: %s", context, cause.message);
}
