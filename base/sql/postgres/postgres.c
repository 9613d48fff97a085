/*
 * PostgreSQL. Writers queue on the lock of one empty table. A transaction's start and its writes
 * wait in the pipeline, so it costs one round trip for each query and one for the commit.
 */
#include <string.h>

#include "base/sql/postgres/link.h"

#define FIRST_PATIENCE (20 * SECOND)

enum { UNANSWERED_MAX = 1024 };

struct postgres {
	struct link link;
	bool has_lock_table;
	bool in_transaction;
	enum sql_access access;
};

struct result {
	struct sql_rows rows;
	PGresult *result;
	int row;
};

static struct link *link_of(struct sql *sql)
{
	return (struct link *)sql;
}

static int queue_lock(struct link *link, struct error *err)
{
	/* Each statement must see what the lock's last holder wrote. */
	TRY(link_queue(link, "BEGIN ISOLATION LEVEL READ COMMITTED", NULL, err));
	/* A holder that is suspended loses the lock; the flush is left to commit(). */
	TRY(link_queue(link,
		       "SELECT set_config('lock_timeout', $1::text, true),"
		       " set_config('idle_in_transaction_session_timeout', '10s', true),"
		       " set_config('synchronous_commit', 'off', true)",
		       SQL_VALUES(SQL_NUMBER(link->sql.patience + 1)), err));
	/*
	 * Not an advisory lock: its waiters hold snapshots, which keep the server from reusing the
	 * space of the rows that every transaction rewrites.
	 */
	return link_queue(link, "LOCK TABLE write_lock IN EXCLUSIVE MODE", NULL, err);
}

static int ensure_lock_table(struct postgres *db, struct error *err)
{
	int found = db->has_lock_table ? 1 : sql_has_table(&db->link.sql, "write_lock", err);

	TRY(found);
	/* Two could make it at once. The number spells "vault". */
	if (!found)
		TRY(sql_define(&db->link.sql,
			       "SELECT pg_advisory_xact_lock(508441226356);"
			       "CREATE TABLE IF NOT EXISTS write_lock ();",
			       err));
	db->has_lock_table = true;
	return 0;
}

static int begin(struct sql *sql, enum sql_access access, struct error *err)
{
	struct postgres *db = (struct postgres *)sql;

	if (access != SQL_READ)
		TRY(ensure_lock_table(db, err));
	TRY(link_ensure(&db->link, err));
	if (access == SQL_READ)
		TRY(link_queue(&db->link, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", NULL,
			       err));
	else
		TRY(queue_lock(&db->link, err));
	TRY(link_queue(&db->link, link_read_clock, NULL, err));
	db->in_transaction = true;
	db->access = access;
	return 0;
}

/*
 * Every write is flushed before it is reported, as tasks outlive a server's crash and must not
 * find their reservations gone. The flush comes from a second, empty transaction, after the lock
 * is passed on: so writers share flushes and do not queue behind them.
 */
static int commit(struct sql *sql, struct error *err)
{
	struct postgres *db = (struct postgres *)sql;

	db->in_transaction = false;
	TRY(link_queue(&db->link, "COMMIT", NULL, err));
	if (db->access != SQL_READ)
		TRY(link_queue(&db->link, "SELECT pg_logical_emit_message(true, 'vault', '')", NULL,
			       err));
	return link_exchange(&db->link, NULL, err);
}

static void rollback(struct sql *sql)
{
	struct postgres *db = (struct postgres *)sql;
	struct error ignored;

	if (TAKE_LEAVING(db->in_transaction, false) &&
	    link_queue(&db->link, "ROLLBACK", NULL, &ignored) >= 0)
		link_exchange(&db->link, NULL, &ignored);
}

static int nothing_to_do(struct sql *sql UNUSED, struct error *err UNUSED)
{
	return 0;
}

static int64_t now(struct sql *sql)
{
	return clock_monotonic() + link_of(sql)->clock_offset;
}

static int ask(struct sql *sql, const char *statement, const struct sql_value *values,
	       PGresult **out, struct error *err)
{
	struct postgres *db = (struct postgres *)sql;

	/* Within a transaction a new connection would run the rest without its start. */
	if (!db->in_transaction)
		TRY(link_ensure(&db->link, err));
	TRY(link_queue(&db->link, statement, values, err));
	return link_exchange(&db->link, out, err);
}

static int run(struct sql *sql, const char *statement, const struct sql_value *values,
	       struct error *err)
{
	PGresult *result = NULL;

	TRY(ask(sql, statement, values, &result, err));
	int changed = (int)strtol(pq.cmdTuples(result), NULL, 10);
	pq.clear(result);
	return changed;
}

static int send_later(struct sql *sql, const char *statement, const struct sql_value *values,
		      struct error *err)
{
	struct postgres *db = (struct postgres *)sql;

	if (!db->in_transaction || db->link.unanswered >= UNANSWERED_MAX)
		return ask(sql, statement, values, NULL, err);
	return link_queue(&db->link, statement, values, err);
}

/* A pipeline takes one statement at a time, so they travel as a value for the server to run. */
static int define(struct sql *sql, const char *statements, struct error *err)
{
	TRY(ask(sql, "SELECT set_config('vault.definition', $1, false)",
		SQL_VALUES(SQL_TEXT(statements)), NULL, err));
	return ask(sql, "DO $$ BEGIN EXECUTE current_setting('vault.definition'); END $$", NULL,
		   NULL, err);
}

static int query(struct sql *sql, const char *statement, const struct sql_value *values,
		 struct sql_rows **out, struct error *err)
{
	PGresult *answer = NULL;

	TRY(ask(sql, statement, values, &answer, err));
	struct result *result = xzalloc(sizeof *result);
	*result = (struct result){.rows.engine = sql->engine, .result = answer, .row = -1};
	*out = &result->rows;
	return 0;
}

static int next(struct sql_rows *rows, struct error *err UNUSED)
{
	struct result *result = (struct result *)rows;

	return ++result->row < pq.ntuples(result->result);
}

static void free_rows(struct sql_rows *rows)
{
	struct result *result = (struct result *)rows;

	pq.clear(result->result);
	free(result);
}

static const void *bytes(struct sql_rows *rows, int column, size_t *len)
{
	const struct result *result = (struct result *)rows;

	*len = (size_t)pq.getlength(result->result, result->row, column);
	if (pq.getisnull(result->result, result->row, column))
		return NULL;
	return pq.getvalue(result->result, result->row, column);
}

static const char *text(struct sql_rows *rows, int column)
{
	size_t len = 0;
	const char *found = bytes(rows, column, &len);

	return !found || strlen(found) == len ? found : "";
}

static int64_t number(struct sql_rows *rows, int column)
{
	const struct result *result = (struct result *)rows;

	return link_number(result->result, result->row, column);
}

static int start_listening(struct sql *sql, const struct sql_listener *listener, struct error *err)
{
	struct link *link = link_of(sql);

	link->listener = NULL;
	if (!listener)
		return 0;
	TRY(ask(sql, "LISTEN " LINK_CHANNEL, NULL, NULL, err));
	link->listener = listener;
	listener->moved(listener->context, pq.socket(link->connection));
	return 0;
}

static void receive(struct sql *sql)
{
	link_receive(link_of(sql));
}

static void disconnect(struct sql *sql)
{
	link_close(link_of(sql));
	wipe_and_free(link_of(sql)->url);
	free(sql->name);
	free(sql);
}

static const struct sql_engine engine = {
	/* Text sorts by its bytes, as in SQLite. A busy row is kept whole, and on its own page. */
	.dialect = (const char *const[]){"WITHOUT ROWID", "", SQL_OFTEN_UPDATED,
					 " WITH (fillfactor = 10, toast_tuple_target = 8160)",
					 " TEXT", " TEXT COLLATE \"C\"", NULL},
	.find_table =
		"SELECT 1 FROM pg_class WHERE relname = $1::name AND pg_table_is_visible(oid)",
	.notify = "NOTIFY " LINK_CHANNEL,
	.free = disconnect,
	.begin = begin,
	.commit = commit,
	.rollback = rollback,
	.sync = nothing_to_do,
	.scrub = nothing_to_do,
	.now = now,
	.define = define,
	.run = run,
	.send = send_later,
	.query = query,
	.listen = start_listening,
	.receive = receive,
	.next = next,
	.free_rows = free_rows,
	.number = number,
	.text = text,
	.bytes = bytes,
};

int sql_connect(const char *url, struct sql **out, struct error *err)
{
	struct postgres *db = xzalloc(sizeof *db);
	AUTO(sql) *owner = &db->link.sql;

	*owner = (struct sql){.engine = &engine, .patience = FIRST_PATIENCE};
	TRY(link_open(&db->link, url, err));
	*out = TAKE(owner);
	return 0;
}
