/* What every unit test needs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
/* cmocka's fail() would hide ours; tests use fail_test(). */
#undef fail
#undef fail_msg
#define fail_test(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

#include "base/json.h"
#include "base/secret.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Both expect a `struct error err` in scope. */
#define assert_ok(call)                               \
	do {                                          \
		if ((call) < 0)                       \
			fail_test("%s", err.message); \
	} while (0)
#define assert_fails(call, words)                                                    \
	do {                                                                         \
		assert_true((call) < 0);                                             \
		if (!strstr(err.message, words))                                     \
			fail_test("\"%s\" does not say \"%s\"", err.message, words); \
	} while (0)

/* Defines main(). Each argument is a cmocka_unit_test(). */
#define RUN_TESTS(...)                                            \
	int main(void)                                            \
	{                                                         \
		const struct CMUnitTest tests[] = {__VA_ARGS__};  \
		struct error err;                                 \
		if (secret_protect_process(&err) < 0)             \
			return 1;                                 \
		json_setup();                                     \
		return cmocka_run_group_tests(tests, NULL, NULL); \
	}

/* A seeded generator for property tests: a number below bound. */
static inline size_t random_below(uint64_t *seed, size_t bound)
{
	*seed = *seed * 6364136223846793005u + 1442695040888963407u;
	return (size_t)(*seed >> 33) % bound;
}
