/* The supervisor believes nothing that the broker process says. */
#include "injector/broker/batch.h"
#include "injector/broker/messages.h"
#include "tests/unit/unit.h"

struct books {
	int admitted;
	int commits;
	bool commit_fails;
	bool task_ended;
	int64_t newest_version;
	int64_t handed_back;
	struct credential key;
};

static int begin(void *context UNUSED, struct error *err UNUSED)
{
	return 0;
}

static int admit(void *context, const struct admission *admission, struct decision *out,
		 struct error *err UNUSED)
{
	struct books *books = context;

	books->key.version = books->newest_version;
	*out = (struct decision){VERDICT_ADMITTED, ++books->admitted, admission->wanted};
	return 0;
}

static void settle_later(void *context, const struct settlement *settlement)
{
	struct books *books = context;

	books->handed_back = settlement->reservation;
}

static int commit(void *context, int result, struct error *err)
{
	struct books *books = context;

	books->commits++;
	return books->commit_fails ? negative(error_set(err, EIO, "the disk is full")) : result;
}

static int handle(struct books *books, const struct buffer *reports, struct buffer *orders,
		  struct error *err)
{
	AUTO(secret) *value = secret_from("made-up", 7);
	const struct broker_plan plan = {.credentials = &books->key, .credential_count = 1};
	struct batch_state batch = {&plan,
				    {books, .begin = begin, .admit = admit,
				     .settle_later = settle_later, .commit = commit},
				    (int64_t[]){0},
				    .task_ended = books->task_ended};
	struct wire input = wire_of(reports->bytes, reports->len);

	books->key = (struct credential){"KEY", "token", value};
	books->key.binding.hosts = (struct strings){(const char *[]){"a.example", NULL}, 1};
	int result = batch_handle(&batch, &input, orders, err);
	books->key = (struct credential){0};
	return result;
}

static const struct admission sound = {{"KEY", "a.example", "GET", "/"}, .wanted = 5};

static void ask(struct buffer *reports, struct admission admission)
{
	report_put(reports, &(struct report){REPORT_ADMIT, .admission = admission});
}

static struct order next_order(struct wire *orders)
{
	struct wire frame = {0};
	struct order order;

	assert_true(frame_next(orders, &frame));
	assert_true(order_take(frame, &order));
	return order;
}

TEST(what_arrives_together_shares_a_commit_and_a_new_key_comes_first)
{
	struct books books = {.newest_version = 2};
	AUTO(buffer) reports = {0}, orders = {0};
	struct error err;

	for (int i = 0; i < 3; i++)
		ask(&reports, sound);
	assert_ok(handle(&books, &reports, &orders, &err));
	assert_int_equal(books.commits, 1);
	struct wire sent = wire_of(orders.bytes, orders.len);
	assert_int_equal(next_order(&sent).type, ORDER_KEY);
	for (int i = 1; i <= 3; i++)
		assert_int_equal(next_order(&sent).decision.reservation, i);
	assert_true(wire_ended(&sent));
}

TEST(nothing_is_admitted_without_its_commit)
{
	struct books books = {.commit_fails = true};
	AUTO(buffer) reports = {0}, orders = {0};
	struct error err;

	ask(&reports, sound);
	assert_ok(handle(&books, &reports, &orders, &err));
	struct wire sent = wire_of(orders.bytes, orders.len);
	assert_int_equal(next_order(&sent).decision.verdict, VERDICT_UNAVAILABLE);
	assert_int_equal(books.handed_back, 1);
}

TEST(after_the_tasks_end_only_a_relay_is_admitted)
{
	struct books books = {.task_ended = true};
	AUTO(buffer) reports = {0}, orders = {0};
	struct error err;

	ask(&reports, sound);
	ask(&reports, (struct admission){{"KEY", "a.example"}});
	ask(&reports, (struct admission){{NULL, "a.example", "GET", "/"}});
	report_put(&reports,
		   &(struct report){REPORT_ADMIT, 7, .admission.request.host = "b.example"});
	assert_ok(handle(&books, &reports, &orders, &err));
	assert_int_equal(books.admitted, 1);
	struct wire sent = wire_of(orders.bytes, orders.len);
	assert_int_equal(next_order(&sent).id, 7);
	assert_true(wire_ended(&sent));
}

TEST(a_report_outside_the_plan_ends_the_broker)
{
	const struct admission unsound[] = {
		{{"OTHER", "a.example", "GET", "/"}},
		{{"KEY", "b.example", "GET", "/"}},
		{{"KEY", NULL, "GET", "/"}},
		{{"KEY", "a.example", "GET", NULL}},
		{sound.request, .wanted = -1},
		{sound.request, .wanted = INT64_MAX},
		{sound.request, .wanted = 1, .minimum = 2},
	};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(unsound); i++) {
		struct books books = {0};
		AUTO(buffer) reports = {0}, orders = {0};
		ask(&reports, unsound[i]);
		assert_fails(handle(&books, &reports, &orders, &err), "may not");
		assert_int_equal(books.admitted, 0);
	}
}

TEST(an_endless_report_ends_the_broker)
{
	AUTO(buffer) reports = {0}, orders = {0};
	struct error err;

	wire_put_number(&reports, INT64_MAX);
	buffer_printf(&reports, "%*s", REPORT_MAX, "");
	assert_fails(handle(&(struct books){0}, &reports, &orders, &err), "too long");
}

RUN_TESTS(cmocka_unit_test(what_arrives_together_shares_a_commit_and_a_new_key_comes_first),
	  cmocka_unit_test(nothing_is_admitted_without_its_commit),
	  cmocka_unit_test(after_the_tasks_end_only_a_relay_is_admitted),
	  cmocka_unit_test(a_report_outside_the_plan_ends_the_broker),
	  cmocka_unit_test(an_endless_report_ends_the_broker))
