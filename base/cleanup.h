/* Scope-bound ownership. Initialise every such variable where it is declared. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))

/* AUTO(secret) *key = NULL; runs secret_cleanup(&key) at the end of the scope. */
#define AUTO(type) CLEANUP(type##_cleanup) struct type
#define AUTO_FREE CLEANUP(free_cleanup)
#define AUTO_FD CLEANUP(fd_close) int

/* Makes AUTO(type) work for pointers that type_free() releases. */
#define DEFINE_CLEANUP(type)                                     \
	static inline void type##_cleanup(struct type **pointer) \
	{                                                        \
		type##_free(*pointer);                           \
	}

/* Pass ownership on, leaving nothing behind to clean up. */
#define TAKE(pointer) TAKE_LEAVING(pointer, NULL)
#define TAKE_FD(fd) TAKE_LEAVING(fd, -1)
#define TAKE_LEAVING(variable, nothing)                   \
	__extension__({                                   \
		__typeof__(variable) taken_ = (variable); \
		(variable) = (nothing);                   \
		taken_;                                   \
	})

#define UNUSED __attribute__((unused))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline void free_cleanup(void *pointer)
{
	free(*(void **)pointer);
}

/* Closes *fd unless it is -1, and leaves it -1. */
static inline void fd_close(int *fd)
{
	if (*fd >= 0)
		close(TAKE_FD(*fd));
}
