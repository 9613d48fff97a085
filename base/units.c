#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* Tables run from the largest unit down and end with a NULL suffix. */
struct unit {
	const char *suffix;
	int64_t worth;
};

static const struct unit durations[] = {
	{"d", DAY}, {"h", HOUR}, {"m", MINUTE}, {"s", SECOND}, {"ms", 1}, {"", SECOND}, {0},
};

static const struct unit sizes[] = {
	{"G", 1 << 30},   {"GB", 1 << 30},  {"GiB", 1 << 30}, {"M", 1 << 20},
	{"MB", 1 << 20},  {"MiB", 1 << 20}, {"K", 1 << 10},   {"KB", 1 << 10},
	{"KiB", 1 << 10}, {"", 1},          {"B", 1},         {0},
};

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

int64_t clock_now(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t clock_monotonic(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/* Decimal arithmetic, since a binary fraction cannot hold ten cents. Rounds down. */
static bool parse_decimal(const char *text, const struct unit *units, int64_t *out)
{
	size_t len = strspn(text, "0123456789.");
	__extension__ __int128 digits = 0, divisor = 1;
	const char *point = memchr(text, '.', len);

	while (units->suffix && strcasecmp(units->suffix, text + len) != 0)
		units++;
	if (!units->suffix || len == 0 || len > 24 || !isdigit((unsigned char)text[len - 1]))
		return false;
	for (const char *at = text; at < text + len; at++) {
		if (at == point)
			continue;
		if (*at == '.')
			return false;
		digits = digits * 10 + (*at - '0');
		divisor *= point && at > point ? 10 : 1;
	}
	if (digits * units->worth / divisor > AMOUNT_MAX)
		return false;
	*out = (int64_t)(digits * units->worth / divisor);
	return true;
}

int parse_count(const char *text, int64_t *out, struct error *err)
{
	if (strchr(text, '.') || !parse_decimal(text, (struct unit[]){{"", 1}, {0}}, out))
		return fail(err, EINVAL, "expected a whole number, such as 100");
	return 0;
}

int parse_money(const char *text, int64_t *out, struct error *err)
{
	if (!parse_decimal(text + (*text == '$'), (struct unit[]){{"", DOLLAR}, {0}}, out))
		return fail(err, EINVAL,
			    "expected US dollars up to 1,000,000,000, such as 5 or 0.25");
	return 0;
}

int parse_duration(const char *text, int64_t *out, struct error *err)
{
	if (!parse_decimal(text, durations, out))
		return fail(err, EINVAL, "expected a duration, such as 30s, 5m, 2h or 90d");
	return 0;
}

int parse_size(const char *text, int64_t *out, struct error *err)
{
	if (!parse_decimal(text, sizes, out))
		return fail(err, EINVAL, "expected a size, such as 64K, 512M or 2G");
	return 0;
}

struct formatted format_money(int64_t amount)
{
	struct formatted out;
	int len = snprintf(out.text, sizeof out.text, "%s$%jd.%09jd", amount < 0 ? "-" : "",
			   imaxabs(amount / DOLLAR), imaxabs(amount % DOLLAR));

	while (out.text[len - 1] == '0' && out.text[len - 3] != '.')
		out.text[--len] = '\0';
	return out;
}

static struct formatted in_largest_unit(int64_t value, const struct unit *units)
{
	struct formatted out;

	while (value % units->worth != 0)
		units++;
	snprintf(out.text, sizeof out.text, "%" PRId64 "%s", value / units->worth,
		 value ? units->suffix : "");
	return out;
}

struct formatted format_duration(int64_t duration)
{
	return in_largest_unit(duration, durations);
}

struct formatted format_size(int64_t bytes)
{
	return in_largest_unit(bytes, sizes);
}

struct formatted format_limit(size_t bytes)
{
	struct formatted out;
	bool in_mebibytes = bytes % (1 << 20) == 0;

	snprintf(out.text, sizeof out.text, "%zu %s", bytes >> (in_mebibytes ? 20 : 10),
		 in_mebibytes ? "MiB" : "KiB");
	return out;
}

struct formatted format_time(int64_t time)
{
	struct formatted out = {""};
	struct tm fields;

	if (gmtime_r(&(time_t){time / SECOND}, &fields))
		strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &fields);
	return out;
}
