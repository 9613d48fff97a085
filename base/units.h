/* Money, durations, sizes and times, as numbers and as people write them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Money is a whole number of billionths of a US dollar; durations and times are milliseconds. */
#define DOLLAR INT64_C(1000000000)
#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* No parsed value is larger, so a few can be added without overflow. */
#define AMOUNT_MAX (1000000000 * DOLLAR)
#define REQUEST_COST_MAX (1000000 * DOLLAR)

/* Since the Unix epoch. */
int64_t clock_now(void);
int64_t clock_monotonic(void);

/* None accepts a negative value, and no message quotes the text. */
int parse_count(const char *text, int64_t *out, struct error *err);
/* "5", "0.25", "$5". */
int parse_money(const char *text, int64_t *out, struct error *err);
/* "500ms", "30s", "5m", "2h", "90d"; a bare number is seconds. */
int parse_duration(const char *text, int64_t *out, struct error *err);
/* "4096", "64K", "512M", "2G", also with B or iB: powers of 1024. */
int parse_size(const char *text, int64_t *out, struct error *err);

/* Returned by value, so that format_money(cap).text can be a printf argument. */
struct formatted {
	char text[40];
};

/* These three are exact: the parsers read them back. */
struct formatted format_money(int64_t amount);
struct formatted format_duration(int64_t duration);
struct formatted format_size(int64_t bytes);
/* For messages: "64 KiB", "16 MiB". */
struct formatted format_limit(size_t bytes);
/* RFC 3339, in UTC, to the second. */
struct formatted format_time(int64_t time);
