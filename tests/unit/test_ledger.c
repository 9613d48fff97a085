/* Reserving and settling, and other cases that need two connections or a damaged row. */
#include "tests/unit/scratch_store.h"

#include "keystore/agents.h"
#include "keystore/backup.h"
#include "keystore/entries.h"
#include "keystore/ledger.h"
#include "keystore/slots.h"
#include "keystore/tasks.h"
#include "keystore/terms/budget.h"

#define CENT (DOLLAR / 100)
#define PARENT "00000000000a"
#define CHILD "00000000000b"

static void begin(struct store *store, struct task task)
{
	struct error err;

	task.agent = DEFAULT_AGENT;
	task.program = task.workspace = "/";
	assert_ok(task_begin(store, &task, &(struct policy){0}, &err));
}

static struct decision admit(struct store *store, const char *task, struct admission admission)
{
	struct decision decision;
	struct error err;

	admission.request.host = "example.com";
	assert_ok(ledger_admit(store, task, &admission, &decision, &err));
	return decision;
}

static struct admission costing(int64_t amount)
{
	return (struct admission){.wanted = amount, .minimum = amount};
}

static int settle(struct store *store, const char *task, struct decision decision, int64_t cost)
{
	struct error err;

	return ledger_settle(store, task, &(struct settlement){decision.reservation, cost}, &err);
}

static void add_key(struct store *store)
{
	AUTO(secret) *value = secret_random(8);
	struct error err;

	assert_ok(entry_add(store, DEFAULT_AGENT, "KEY", &(struct binding){0}, value, &err));
}

TEST(a_grant_fits_the_request_and_the_budget)
{
	uint64_t seed = 1;

	for (int round = 0; round < 100000; round++) {
		const struct budget budget = {(int64_t)random_below(&seed, 40),
					      (int64_t)random_below(&seed, 20),
					      (int64_t)random_below(&seed, 10)};
		struct admission admission = costing(1 + (int64_t)random_below(&seed, 10));
		admission.wanted += (int64_t)random_below(&seed, 30);
		int64_t left = budget.cap - budget.spent - budget.reserved;
		int64_t granted = budget_grant(&budget, &admission);

		assert_int_equal(granted<0, admission.minimum> left);
		if (granted >= 0)
			assert_in_range(granted, admission.minimum,
					admission.wanted < left ? admission.wanted : left);
		if (!budget.reserved && admission.wanted <= left)
			assert_int_equal(granted, admission.wanted);
	}
}

TEST(six_greedy_calls_start_at_once)
{
	AUTO(scratch_store) scratch = scratch_store_new();
	const struct admission greedy = {.wanted = 296 * CENT, .minimum = 56 * CENT};

	begin(scratch.store, (struct task){PARENT, .cap = 10 * DOLLAR});
	for (int i = 0; i < 6; i++)
		assert_int_equal(admit(scratch.store, PARENT, greedy).verdict, VERDICT_ADMITTED);
}

TEST(reserved_money_means_wait_and_spent_money_means_no)
{
	AUTO(scratch_store) scratch = scratch_store_new();
	struct store *store = scratch.store;

	begin(store, (struct task){PARENT, .cap = DOLLAR});
	begin(store, (struct task){CHILD, .parent = PARENT, .cap = DOLLAR});
	struct decision first = admit(store, PARENT, costing(DOLLAR));
	assert_int_equal(admit(store, CHILD, costing(CENT)).verdict, VERDICT_WAIT);
	assert_int_equal(settle(store, CHILD, first, 0), -ENOENT);
	assert_int_equal(settle(store, PARENT, first, -1), -EINVAL);
	assert_int_equal(settle(store, PARENT, first, DOLLAR), 0);
	assert_int_equal(settle(store, PARENT, first, 0), -ENOENT);
	assert_int_equal(admit(store, PARENT, costing(CENT)).verdict, VERDICT_OVER_CAP);
	assert_int_equal(admit(store, CHILD, costing(CENT)).verdict, VERDICT_OVER_PARENT_CAP);
	assert_int_equal(admit(store, CHILD, costing(0)).verdict, VERDICT_ADMITTED);
}

TEST(requests_without_a_bound_go_one_at_a_time)
{
	AUTO(scratch_store) scratch = scratch_store_new();
	struct store *store = scratch.store;
	const struct admission unbounded = {.wanted = CENT, .minimum = CENT, .unbounded = true};

	begin(store, (struct task){PARENT, .cap = DOLLAR});
	begin(store, (struct task){CHILD, .parent = PARENT, .cap = DOLLAR});
	struct decision first = admit(store, PARENT, unbounded);
	assert_int_equal(admit(store, CHILD, unbounded).verdict, VERDICT_WAIT);
	assert_int_equal(settle(store, PARENT, first, CENT), 0);
	assert_int_equal(settle(store, CHILD, admit(store, CHILD, unbounded), 2 * DOLLAR), 0);
	assert_int_equal(admit(store, PARENT, unbounded).verdict, VERDICT_OVER_CAP);
}

TEST(an_ended_parent_pays_for_what_its_child_left_open)
{
	AUTO(scratch_store) scratch = scratch_store_new();
	struct store *store = scratch.store;
	AUTO(arena) arena = {0};
	struct spending *lines = NULL;
	struct agent agent;
	struct task parent;
	struct error err;
	size_t count = 0;

	begin(store, (struct task){PARENT, .cap = DOLLAR});
	begin(store, (struct task){CHILD, .parent = PARENT, .cap = DOLLAR});
	admit(store, CHILD, costing(30 * CENT));
	assert_ok(task_end(store, PARENT, "exit", 0, &err));

	assert_int_equal(admit(store, CHILD, costing(0)).verdict, VERDICT_REVOKED);
	assert_ok(task_get(store, PARENT, &arena, &parent, &err));
	assert_int_equal(parent.spent, 30 * CENT);
	assert_ok(agent_get(store, DEFAULT_AGENT, &arena, &agent, &err));
	assert_int_equal(agent.spent_today, 30 * CENT);
	assert_int_equal(agent.reserved, 0);
	assert_ok(ledger_list(store, NULL, &arena, &lines, &count, &err));
	assert_int_equal(count, 1);
	assert_int_equal(lines->estimated, 30 * CENT);
}

TEST(a_parents_token_limits_bind_its_child)
{
	const struct admission keyed = {.request.secret = "KEY"};
	const struct {
		struct task parent;
		enum verdict first, second;
	} cases[] = {
		{{PARENT, .max_requests = amount_of(1)}, VERDICT_ADMITTED, VERDICT_OVER_REQUESTS},
		{{PARENT, .expires = amount_of(1)}, VERDICT_EXPIRED, VERDICT_EXPIRED},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(scratch_store) scratch = scratch_store_new();

		add_key(scratch.store);
		begin(scratch.store, cases[i].parent);
		begin(scratch.store, (struct task){CHILD, .parent = PARENT});
		assert_int_equal(admit(scratch.store, CHILD, keyed).verdict, cases[i].first);
		assert_int_equal(admit(scratch.store, CHILD, keyed).verdict, cases[i].second);
		assert_int_equal(admit(scratch.store, CHILD, costing(0)).verdict, VERDICT_ADMITTED);
	}
}

TEST(a_new_secret_of_the_same_name_is_not_the_tasks)
{
	AUTO(scratch_store) scratch = scratch_store_new();
	const struct admission keyed = {.request.secret = "KEY"};
	struct error err;

	add_key(scratch.store);
	begin(scratch.store, (struct task){PARENT});
	assert_ok(entry_remove(scratch.store, DEFAULT_AGENT, "KEY", &err));
	add_key(scratch.store);
	assert_int_equal(admit(scratch.store, PARENT, keyed).verdict, VERDICT_WITHDRAWN);
}

TEST(a_damaged_row_hides_no_other_task_from_a_kill)
{
	AUTO(scratch_store) scratch = scratch_store_new();
	AUTO(store) *locked = NULL;
	AUTO(arena) arena = {0};
	struct task *tasks = NULL;
	struct error err;
	size_t count = 0;

	begin(scratch.store, (struct task){PARENT});
	begin(scratch.store, (struct task){CHILD});
	assert_ok(sql_define(store_db(scratch.store),
			     "UPDATE public_records SET body = NULL WHERE name = 'task/" PARENT "'",
			     &err));
	assert_ok(store_connect(&locked, &err));
	assert_ok(task_list_unverified(locked, &arena, &tasks, &count, &err));
	assert_int_equal(count, 1);
	assert_string_equal(tasks->id, CHILD);
}

TEST(a_restore_drops_no_change_made_since_the_last_backup)
{
	AUTO(scratch_store) scratch = scratch_store_new();
	AUTO(secret) *key = secret_random(SLOT_KEY_SIZE);
	AUTO(store) *other = NULL;
	FILE *file = tmpfile();
	struct error err;
	bool replaced = false;

	assert_ok(slot_add(scratch.store, &(struct slot){"0000000a", "test", ""}, key, &err));
	assert_ok(store_back_up(scratch.store, file, NULL, &err));
	assert_ok(store_connect(&other, &err));
	assert_ok(slot_unlock(other, "0000000a", key, &err));
	add_key(other);
	assert_int_equal(fseek(file, 0, SEEK_SET), 0);
	assert_fails(store_revert(scratch.store, file, NULL, &replaced, &err), "just changed");
	assert_false(replaced);
	fclose(file);
}

RUN_TESTS(cmocka_unit_test(a_restore_drops_no_change_made_since_the_last_backup),
	  cmocka_unit_test(a_grant_fits_the_request_and_the_budget),
	  cmocka_unit_test(six_greedy_calls_start_at_once),
	  cmocka_unit_test(reserved_money_means_wait_and_spent_money_means_no),
	  cmocka_unit_test(requests_without_a_bound_go_one_at_a_time),
	  cmocka_unit_test(an_ended_parent_pays_for_what_its_child_left_open),
	  cmocka_unit_test(a_parents_token_limits_bind_its_child),
	  cmocka_unit_test(a_new_secret_of_the_same_name_is_not_the_tasks),
	  cmocka_unit_test(a_damaged_row_hides_no_other_task_from_a_kill))
