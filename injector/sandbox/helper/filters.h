/* The seccomp filters that compile_filters.c makes at build time. */
#pragma once

#include <linux/filter.h>

/* A filter's index is the sum of those that apply. */
enum { FILTER_NESTING = 1, FILTER_ROOT_CALLER = 2, FILTER_COUNT = 4 };

extern const struct sock_fprog syscall_filters[FILTER_COUNT];
