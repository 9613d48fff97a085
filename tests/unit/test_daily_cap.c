/* The daily cap across midnight, on a clock that the test sets. */
#include "tests/unit/unit.h"

#include <time.h>

#include "base/io.h"
#include "keystore/agents.h"
#include "keystore/ledger.h"
#include "keystore/tasks.h"

#define MIDNIGHT (21000 * DAY)
#define TASK_ID "0123456789ab"

static int64_t now;

/* Takes the place of the C library's, in this program. */
int clock_gettime(clockid_t clock_id __attribute__((unused)), struct timespec *tp)
{
	*tp = (struct timespec){.tv_sec = now / SECOND};
	return 0;
}

/* Each call connects anew, as after a restart. */
static enum verdict spend_a_dollar(const struct secret *key)
{
	const struct admission admission = {{.host = "example.com"}, "model", DOLLAR, DOLLAR};
	AUTO(store) *store = NULL;
	struct decision decision;
	struct error err;

	assert_ok(store_connect(&store, &err));
	assert_ok(store_unlock(store, key, &err));
	assert_ok(ledger_admit(store, TASK_ID, &admission, &decision, &err));
	if (decision.verdict == VERDICT_ADMITTED)
		assert_ok(ledger_settle(store, TASK_ID,
					&(struct settlement){decision.reservation, DOLLAR}, &err));
	return decision.verdict;
}

static struct secret *make_store_with_a_task(void)
{
	const struct policy policy = {.daily_cap = amount_of(DOLLAR)};
	struct task task = {TASK_ID, DEFAULT_AGENT, NULL, "sh", "/", .cap = DEFAULT_CAP};
	AUTO(store) *store = NULL;
	struct error err;

	assert_ok(process_identify(getpid(), &task.processes[TASK_SUPERVISOR], &err));
	assert_ok(store_create(&store, &err));
	assert_ok(store_end(store, 0, &err));
	assert_ok(agent_set_policy(store, DEFAULT_AGENT, &policy, &err));
	assert_ok(task_begin(store, &task, &policy, &err));
	return secret_from(store_master_key(store)->bytes, MASTER_KEY_SIZE);
}

TEST(the_daily_cap_outlasts_a_restart_and_ends_at_midnight)
{
	char directory[] = "/tmp/vault-daily-cap-XXXXXX";
	struct error err;

	assert_non_null(mkdtemp(directory));
	setenv("VAULT_DIR", directory, true);
	now = MIDNIGHT - MINUTE;
	AUTO(secret) *key = make_store_with_a_task();

	assert_int_equal(spend_a_dollar(key), VERDICT_ADMITTED);
	assert_int_equal(spend_a_dollar(key), VERDICT_OVER_DAILY_CAP);
	now = MIDNIGHT + MINUTE;
	assert_int_equal(spend_a_dollar(key), VERDICT_ADMITTED);
	assert_int_equal(spend_a_dollar(key), VERDICT_OVER_DAILY_CAP);

	/* A clock set back over midnight frees nothing, and one that ran far ahead blocks nothing.
	 */
	now = MIDNIGHT - MINUTE;
	assert_int_equal(spend_a_dollar(key), VERDICT_OVER_DAILY_CAP);
	now = MIDNIGHT + 400 * DAY;
	assert_int_equal(spend_a_dollar(key), VERDICT_ADMITTED);
	now = MIDNIGHT + DAY;
	assert_int_equal(spend_a_dollar(key), VERDICT_ADMITTED);
	assert_int_equal(spend_a_dollar(key), VERDICT_OVER_DAILY_CAP);
	assert_ok(remove_tree(directory, &err));
}

RUN_TESTS(cmocka_unit_test(the_daily_cap_outlasts_a_restart_and_ends_at_midnight))
