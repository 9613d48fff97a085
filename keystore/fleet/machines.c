/*
 * Leases lie outside the sealed records and the write lock, so that renewing one is cheap. Whoever
 * forges one can only end a task early, or keep a dead one's reservations from being charged.
 */
#include "keystore/fleet/machines.h"

#include "keystore/tasks.h"

#define DEFAULT_OFFLINE_LIMIT MINUTE

int fleet_offline_limit(int64_t *out, struct error *err)
{
	const char *chosen = getenv("VAULT_OFFLINE_LIMIT");

	*out = DEFAULT_OFFLINE_LIMIT;
	if (chosen && *chosen &&
	    (parse_duration(chosen, out, err) < 0 || *out < SECOND || *out > DAY))
		return fail(err, EINVAL, "$VAULT_OFFLINE_LIMIT must be a duration from 1s to 1d");
	return 0;
}

/* The table is no part of a store, so a backup leaves it out and the first task makes it. */
static int ensure_table(struct store *store, struct error *err)
{
	int found = sql_has_table(store_db(store), "leases", err);

	if (found != 0)
		return found;
	TRY(store_begin(store, SQL_WRITE, err));
	int result = sql_define(
		store_db(store),
		"CREATE TABLE IF NOT EXISTS leases (task TEXT PRIMARY KEY, expires BIGINT);", err);
	return store_end(store, result, err);
}

int fleet_renew_lease(struct store *store, const char *task, int64_t duration, struct error *err)
{
	struct sql *db = store_db(store);

	TRY(ensure_table(store, err));
	return sql_run(db,
		       "INSERT INTO leases VALUES ($1, $2)"
		       " ON CONFLICT (task) DO UPDATE SET expires = excluded.expires",
		       SQL_VALUES(SQL_TEXT(task), SQL_NUMBER(sql_now(db) + duration)), err);
}

/* {TASK: when it expires} */
static int read_leases(struct sql *db, json_t *leases, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;
	int found = 0;

	TRY(sql_query(db, "SELECT task, expires FROM leases", NULL, &rows, err));
	while ((found = sql_next(rows, err)) > 0)
		json_object_set_new(leases, sql_text(rows, 0), json_integer(sql_number(rows, 1)));
	return found;
}

static int reap_vanished(struct store *store, struct error *err)
{
	struct sql *db = store_db(store);
	AUTO(arena) arena = {0};
	json_auto_t *leases = json_object();
	struct task *tasks = NULL;
	size_t count = 0;

	TRY(ensure_table(store, err));
	TRY(task_list(store, NULL, true, &arena, &tasks, &count, err));
	TRY(read_leases(db, leases, err));
	int64_t now = sql_now(db);
	for (size_t i = 0; i < count; i++) {
		const json_t *lease = json_object_get(leases, tasks[i].id);
		int64_t expires = lease ? json_integer_value(lease)
					: tasks[i].started + DEFAULT_OFFLINE_LIMIT;
		if (!tasks[i].local && expires < now)
			TRY(task_end(store, tasks[i].id, "lost", TASK_STATUS_UNKNOWN, err));
	}
	return sql_run(db, "DELETE FROM leases WHERE expires < $1", SQL_VALUES(SQL_NUMBER(now)),
		       err);
}

int fleet_reap(struct store *store, struct error *err)
{
	TRY(tasks_reap(store, err));
	return sql_is_shared(store_db(store)) ? reap_vanished(store, err) : 0;
}

int fleet_reap_if_due(struct store *store, struct error *err)
{
	struct sql *db = store_db(store);
	AUTO(sql_rows) *rows = NULL;

	/* The wait lets the leases of tasks that ended in good order go in batches. */
	TRY(sql_query(db, "SELECT 1 FROM leases WHERE expires < $1 LIMIT 1",
		      SQL_VALUES(SQL_NUMBER(sql_now(db) - 10 * SECOND)), &rows, err));
	int due = sql_next(rows, err);
	return due > 0 ? reap_vanished(store, err) : due;
}
