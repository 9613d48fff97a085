/* A fallible function returns 0 or more, or -errno after filling its struct error. */
#pragma once

#include <errno.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

struct error {
	int code;
	char message[512];
};

/*
 * Stores one line for the user: what failed, on which object, and what to try. It never quotes
 * input that could be secret. "%m" works. Evaluates to -code.
 */
#define fail(err, ...) negative(error_set(err, __VA_ARGS__))

/* Puts "CONTEXT: " before the stored message. Evaluates to the stored -code. */
#define fail_within(err, ...) negative(error_prefix(err, __VA_ARGS__))

/* Returns from the calling function if the call failed. */
#define TRY(call)                        \
	do {                             \
		int failure_ = (call);   \
		if (failure_ < 0)        \
			return failure_; \
	} while (0)

int error_set(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3);
int error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Inline so that compilers can see that a failure is never taken for success. */
static inline int negative(int code)
{
	return code > 0 ? -code : -EIO;
}
