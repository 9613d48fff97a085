/* The wrapper's contract. With $VAULT_TEST_URL it runs on that PostgreSQL database instead. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/sql/sql.h"
#include "base/units.h"
#include "tests/unit/unit.h"

enum { WRITERS = 32, WRITES = 10 };

static const char insert[] = "INSERT INTO things VALUES ($1, $2, $3)";
static char directory[32], path[64];

static struct sql *connect_again(void)
{
	struct error err;
	const char *url = getenv("VAULT_TEST_URL");
	struct sql *db = NULL;

	assert_ok(url ? sql_connect(url, &db, &err) : sql_open(path, true, &db, &err));
	return db;
}

static int set_up(void **state)
{
	struct error err;
	strcpy(directory, "/tmp/vault-sql-XXXXXX");
	snprintf(path, sizeof path, "%s/test.db", mkdtemp(directory));
	*state = connect_again();
	return sql_define(
		*state,
		"DROP TABLE IF EXISTS things;"
		"CREATE TABLE things (id BIGINT PRIMARY KEY, name TEXT, body BYTEA) WITHOUT ROWID;",
		&err);
}

static int tear_down(void **state)
{
	static const char *const suffixes[] = {"", "-wal", "-shm"};

	sql_free(*state);
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		AUTO_FREE char *file = xasprintf("%s%s", path, suffixes[i]);
		unlink(file);
	}
	return rmdir(directory);
}

static int add(struct sql *db, int64_t id, const char *name, struct error *err)
{
	return sql_send(db, insert, SQL_VALUES(SQL_NUMBER(id), SQL_TEXT(name), SQL_BYTES("", 0)),
			err);
}

static int64_t count(struct sql *db)
{
	struct error err;
	AUTO(sql_rows) *rows = NULL;

	assert_ok(sql_query(db, "SELECT count(*) FROM things", NULL, &rows, &err));
	assert_int_equal(sql_next(rows, &err), 1);
	return sql_number(rows, 0);
}

TEST(values_come_back_as_they_went_in)
{
	struct error err;
	static const char name[] = "'); DROP TABLE things; -- $1 \\x00 \xc3\xa9",
			  body[] = "\0\\x\xff'";
	struct sql *db = *state;
	AUTO(sql_rows) *rows = NULL;
	size_t len = 1;

	assert_ok(add(db, INT64_MAX, NULL, &err));
	assert_int_equal(sql_run(db, "INSERT INTO things VALUES ($3, $1, $2)",
				 SQL_VALUES(SQL_TEXT(name), SQL_BYTES(body, sizeof body),
					    SQL_NUMBER(INT64_MIN)),
				 &err),
			 1);
	assert_ok(
		sql_query(db, "SELECT id, name, body FROM things ORDER BY id", NULL, &rows, &err));
	assert_int_equal(sql_next(rows, &err), 1);
	assert_true(sql_number(rows, 0) == INT64_MIN);
	assert_string_equal(sql_text(rows, 1), name);
	assert_memory_equal(sql_bytes(rows, 2, &len), body, sizeof body);
	assert_int_equal(len, sizeof body);
	assert_int_equal(sql_next(rows, &err), 1);
	assert_null(sql_text(rows, 1));
	assert_non_null(sql_bytes(rows, 2, &len));
	assert_int_equal(len, 0);
	assert_int_equal(sql_next(rows, &err), 0);
}

TEST(a_failed_transaction_leaves_nothing)
{
	struct error err;
	struct sql *db = *state;

	assert_ok(sql_begin(db, SQL_WRITE, &err));
	assert_ok(add(db, 1, "first", &err));
	int result = add(db, 1, "again", &err);
	assert_int_equal(result < 0 ? result : sql_commit(db, &err), -EEXIST);
	sql_rollback(db);
	assert_int_equal(count(db), 0);

	assert_int_equal(sql_has_table(db, "things", &err), 1);
	assert_int_equal(sql_has_table(db, "others", &err), 0);
	assert_int_equal(sql_run(db, "DELETE FROM others", NULL, &err), -EBADMSG);
	assert_true(llabs(sql_now(db) - clock_now()) < MINUTE);
}

TEST(a_reader_keeps_its_snapshot_through_a_long_write)
{
	struct error err;
	AUTO(sql) *writer = connect_again();
	struct sql *reader = *state;

	assert_ok(sql_begin(reader, SQL_READ, &err));
	assert_int_equal(count(reader), 0);
	assert_ok(sql_begin(writer, SQL_WRITE_SYNCED, &err));
	for (int id = 0; id < 5000; id++)
		assert_ok(add(writer, id, "one of many", &err));
	assert_ok(sql_commit(writer, &err));
	assert_int_equal(count(reader), 0);
	assert_ok(sql_commit(reader, &err));
	assert_int_equal(count(reader), 5000);
}

TEST(the_wait_for_the_write_lock_ends)
{
	struct error err;
	AUTO(sql) *second = connect_again();

	assert_ok(sql_begin(*state, SQL_WRITE, &err));
	assert_int_equal(count(*state), 0);
	sql_set_patience(second, 50);
	int result = sql_begin(second, SQL_WRITE, &err);
	assert_fails(result < 0 ? result : sql_commit(second, &err), "busy for 50ms");
}

static _Noreturn void write_in_turn(void)
{
	struct error err;
	struct sql *db = connect_again();

	for (int i = 0; i < WRITES; i++)
		if (sql_begin(db, SQL_WRITE, &err) < 0 || add(db, count(db), NULL, &err) < 0 ||
		    sql_commit(db, &err) < 0)
			_exit(1);
	sql_free(db);
	_exit(0);
}

TEST(writers_take_turns)
{
	int status = 0;

	sql_free(TAKE(*state));
	for (int i = 0; i < WRITERS; i++)
		if (fork() == 0)
			write_in_turn();
	while (wait(&status) > 0)
		assert_int_equal(status, 0);
	*state = connect_again();
	assert_int_equal(count(*state), WRITERS * WRITES);
}

struct heard {
	int socket;
	int notifications;
};

static void on_moved(void *context, int socket)
{
	((struct heard *)context)->socket = socket;
}

static void on_notified(void *context)
{
	((struct heard *)context)->notifications++;
}

static void receive(struct sql *db, const struct heard *heard)
{
	assert_int_equal(poll(&(struct pollfd){heard->socket, POLLIN}, 1, MINUTE), 1);
	sql_receive(db);
}

TEST(a_listener_outlasts_its_connection)
{
	if (!sql_is_shared(*state))
		skip();
	struct heard heard = {.socket = -1};
	const struct sql_listener listener = {on_moved, on_notified, &heard};
	AUTO(sql) *db = connect_again();
	struct error err;

	assert_ok(sql_listen(db, &listener, &err));
	assert_ok(sql_begin(db, SQL_READ, &err));
	assert_int_equal(count(db), 0);
	assert_ok(sql_run(*state,
			  "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
			  " WHERE datname = current_database() AND state = 'idle in transaction'",
			  NULL, &err));
	while (heard.socket >= 0)
		receive(db, &heard);
	/* The rest of a transaction must not run on a new connection. */
	assert_int_equal(add(db, 1, NULL, &err), -ENOTCONN);
	sql_rollback(db);
	while (sql_has_table(db, "things", &err) < 0)
		usleep(10000);

	assert_ok(sql_begin(*state, SQL_WRITE, &err));
	assert_ok(sql_notify(*state, &err));
	assert_ok(sql_commit(*state, &err));
	while (heard.notifications == 0)
		receive(db, &heard);
}

static struct stat log_file(void)
{
	AUTO_FREE char *log = xasprintf("%s-wal", path);
	struct stat file = {0};

	assert_int_equal(stat(log, &file), 0);
	return file;
}

TEST(the_log_stays_small_and_private)
{
	struct error err;
	if (sql_is_shared(*state))
		skip();
	sql_free(TAKE(*state));
	for (int id = 0; id < 300; id++) {
		AUTO(sql) *db = connect_again();
		assert_ok(sql_begin(db, SQL_WRITE, &err));
		assert_ok(add(db, id, "a task", &err));
		assert_ok(sql_commit(db, &err));
	}
	assert_in_range(log_file().st_size, 0, 400 * 1024);
	assert_int_equal(log_file().st_mode & 0777, 0600);
}

TEST(scrubbing_waits_for_readers_and_leaves_no_trace)
{
	struct error err;
	if (sql_is_shared(*state))
		skip();
	AUTO(sql) *reader = connect_again();
	AUTO(buffer) file = {0};
	struct sql *db = *state;

	assert_ok(add(db, 1, "to be forgotten", &err));
	assert_ok(sql_scrub(db, &err));
	assert_ok(sql_begin(reader, SQL_READ, &err));
	assert_int_equal(count(reader), 1);
	assert_ok(sql_run(db, "DELETE FROM things", NULL, &err));
	sql_set_patience(db, 20);
	assert_int_equal(sql_scrub(db, &err), -EBUSY);
	sql_rollback(reader);
	assert_ok(sql_scrub(db, &err));
	assert_int_equal(log_file().st_size, 0);
	assert_ok(read_file(path, 1 << 20, &file, &err));
	assert_null(memmem(file.bytes, file.len, "forgotten", 9));
}

TEST(a_damaged_file_is_named)
{
	struct error err;
	struct sql *db = NULL;

	if (sql_is_shared(*state))
		skip();
	assert_ok(sql_scrub(*state, &err));
	sql_free(TAKE(*state));
	AUTO_FD fd = open(path, O_WRONLY | O_CLOEXEC);
	assert_int_equal(write_all(fd, "not a database", 14), 0);
	assert_fails(sql_open(path, false, &db, &err), "test.db is damaged");
	assert_int_equal(sql_open("/nonexistent/test.db", false, &db, &err), -ENOENT);
}

#define WITH_DATABASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

RUN_TESTS(WITH_DATABASE(values_come_back_as_they_went_in),
	  WITH_DATABASE(a_failed_transaction_leaves_nothing),
	  WITH_DATABASE(a_reader_keeps_its_snapshot_through_a_long_write),
	  WITH_DATABASE(the_wait_for_the_write_lock_ends), WITH_DATABASE(writers_take_turns),
	  WITH_DATABASE(a_listener_outlasts_its_connection),
	  WITH_DATABASE(the_log_stays_small_and_private),
	  WITH_DATABASE(scrubbing_waits_for_readers_and_leaves_no_trace),
	  WITH_DATABASE(a_damaged_file_is_named))
