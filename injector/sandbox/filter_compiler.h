/*
 * For the programs that the build runs to make seccomp filters: compiling one takes longer than
 * the rest of a start. They work on one filter at a time, and exit on any failure.
 */
#pragma once

#include <seccomp.h>

#define BITS(argument, mask, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value)
#define IS(argument, value) SCMP_CMP(argument, SCMP_CMP_EQ, value)

void filter_begin(uint32_t otherwise);

/* These leave out a call that this architecture, or this libseccomp, does not have. */
void rule(uint32_t action, const char *name, unsigned count, const struct scmp_arg_cmp *when);
void rule_when(uint32_t action, const char *name, struct scmp_arg_cmp when);
/* Names are parted by spaces. */
void rules(uint32_t action, const char *names);

/* Ends it, and prints it as the initializer of a struct sock_fprog. */
void filter_print(void);
