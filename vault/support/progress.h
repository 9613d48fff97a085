/* A percentage on stderr while long work goes on, if that is a terminal. */
#pragma once

#include <stdint.h>

/* Returns the function for the work to call, or NULL if nobody would see it. */
void (*progress_begin(const char *work))(int64_t done, int64_t total);
void progress_end(void);
