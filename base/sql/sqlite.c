/*
 * SQLite in WAL mode. Writers queue on a flock() of the log, so none polls SQLite's own lock, and
 * commits reach the disk by a sync of the same descriptor, made after the lock is passed on.
 */
#include <fcntl.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>

#include "base/sql/engine.h"
#include "base/sql/file_lock.h"

/* Whoever opens an idle database reads the whole log first; emptying it costs three syncs. */
enum { IDLE_LOG_MAX = 384 * 1024 };

struct statement {
	struct sql_rows rows;
	struct statement *next;
	struct sqlite *db;
	const char *source;
	sqlite3_stmt *prepared;
	bool in_use;
};

struct sqlite {
	struct sql sql;
	sqlite3 *handle;
	int log;
	struct statement *statements;
	enum sql_access access; /* of the open transaction; SQL_READ without one */
	bool wrote;
	bool wrote_synced;
	int64_t busy_since;
};

static int stuck(struct sqlite *db, struct error *err)
{
	return fail(err, EBUSY,
		    "another process has kept %s busy for %s; resume or end it, and try again",
		    db->sql.name, format_duration(db->sql.patience).text);
}

static int explain(struct sqlite *db, int code, struct error *err)
{
	int cause = code == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(db->handle);

	switch (code) {
	case SQLITE_NOMEM:
		out_of_memory();
	case SQLITE_BUSY:
	case SQLITE_PROTOCOL:
		return stuck(db, err);
	case SQLITE_CONSTRAINT:
		return fail(err, EEXIST,
			    "%s holds a row that it should not; run `vault audit verify`",
			    db->sql.name);
	case SQLITE_CANTOPEN:
	case SQLITE_PERM:
	case SQLITE_READONLY:
		return fail(err, EACCES,
			    "cannot write to %s; check that you own it and its directory",
			    db->sql.name);
	case SQLITE_FULL:
	case SQLITE_IOERR:
		return fail(err, cause == ENOSPC ? ENOSPC : EIO,
			    "cannot use %s: %s; check the disk and its free space", db->sql.name,
			    strerror(cause ? cause : EIO));
	default:
		return fail(err, EBADMSG,
			    "%s is damaged (%s); move its directory aside and run `vault restore`",
			    db->sql.name, sqlite3_errmsg(db->handle));
	}
}

/* Only for what the flock() does not cover: recovery, checkpoints and other programs. */
static int wait_while_busy(void *context, int attempts)
{
	struct sqlite *db = context;

	if (attempts == 0)
		db->busy_since = clock_monotonic();
	if (clock_monotonic() - db->busy_since >= db->sql.patience)
		return false;
	usleep(attempts < 20 ? 100 : 2000);
	return true;
}

static int prepare(struct sqlite *db, const char *source, struct statement **out, struct error *err)
{
	sqlite3_stmt *prepared = NULL;

	for (*out = db->statements; *out; *out = (*out)->next)
		if ((*out)->source == source && !(*out)->in_use)
			return 0;

	/* SQLite would number $2 and $1 in the order in which they appear. */
	AUTO_FREE char *numbered = xstrdup(source);
	for (char *mark = numbered; (mark = strchr(mark, '$'));)
		*mark = '?';
	int code = sqlite3_prepare_v2(db->handle, numbered, -1, &prepared, NULL);
	if (code != SQLITE_OK)
		return explain(db, code, err);
	*out = xzalloc(sizeof **out);
	**out = (struct statement){{db->sql.engine}, db->statements, db, source, prepared};
	db->statements = *out;
	return 0;
}

static int bind_value(sqlite3_stmt *prepared, int index, const struct sql_value *value)
{
	if (value->type == SQL_NUMBER)
		return sqlite3_bind_int64(prepared, index, value->number);
	if (value->type == SQL_BYTES)
		return sqlite3_bind_blob64(prepared, index, value->len ? value->bytes : "",
					   value->len, SQLITE_TRANSIENT);
	return sqlite3_bind_text(prepared, index, value->bytes, -1, SQLITE_TRANSIENT);
}

static int query(struct sql *sql, const char *source, const struct sql_value *values,
		 struct sql_rows **out, struct error *err)
{
	struct sqlite *db = (struct sqlite *)sql;
	struct statement *statement = NULL;

	TRY(prepare(db, source, &statement, err));
	for (int i = 0; values && values[i].type != SQL_END; i++) {
		int code = bind_value(statement->prepared, i + 1, &values[i]);
		if (code != SQLITE_OK)
			return explain(db, code, err);
	}
	statement->in_use = true;
	*out = &statement->rows;
	return 0;
}

static sqlite3_stmt *prepared_of(struct sql_rows *rows)
{
	return ((struct statement *)rows)->prepared;
}

static int next(struct sql_rows *rows, struct error *err)
{
	int code = sqlite3_step(prepared_of(rows));

	if (code != SQLITE_ROW && code != SQLITE_DONE)
		return explain(((struct statement *)rows)->db, code, err);
	return code == SQLITE_ROW;
}

static void free_rows(struct sql_rows *rows)
{
	sqlite3_reset(prepared_of(rows));
	((struct statement *)rows)->in_use = false;
}

static int64_t number(struct sql_rows *rows, int column)
{
	int type = sqlite3_column_type(prepared_of(rows), column);

	if (type != SQLITE_INTEGER)
		return type == SQLITE_NULL ? 0 : -1;
	return sqlite3_column_int64(prepared_of(rows), column);
}

static const char *text(struct sql_rows *rows, int column)
{
	int type = sqlite3_column_type(prepared_of(rows), column);
	const char *found = (const char *)sqlite3_column_text(prepared_of(rows), column);
	size_t len = (size_t)sqlite3_column_bytes(prepared_of(rows), column);

	if (type == SQLITE_NULL)
		return NULL;
	return type == SQLITE_TEXT && found && strlen(found) == len ? found : "";
}

static const void *bytes(struct sql_rows *rows, int column, size_t *len)
{
	bool is_null = sqlite3_column_type(prepared_of(rows), column) == SQLITE_NULL;
	const void *found = sqlite3_column_blob(prepared_of(rows), column);

	*len = (size_t)sqlite3_column_bytes(prepared_of(rows), column);
	return found || is_null ? found : "";
}

static int run(struct sql *sql, const char *source, const struct sql_value *values,
	       struct error *err)
{
	AUTO(sql_rows) *rows = NULL;

	TRY(query(sql, source, values, &rows, err));
	TRY(next(rows, err));
	return sqlite3_changes(((struct sqlite *)sql)->handle);
}

static int define(struct sql *sql, const char *statements, struct error *err)
{
	struct sqlite *db = (struct sqlite *)sql;
	int code = sqlite3_exec(db->handle, statements, NULL, NULL, NULL);

	return code == SQLITE_OK ? 0 : explain(db, code, err);
}

static int lock(struct sqlite *db, struct error *err)
{
	int result = file_lock(db->log, db->sql.patience);

	if (result == -EBUSY)
		return stuck(db, err);
	if (result < 0)
		return fail(err, -result, "cannot lock %s: %s; keep the store on a local disk",
			    db->sql.name, strerror(-result));
	return 0;
}

static void finish(struct sql *sql)
{
	struct sqlite *db = (struct sqlite *)sql;
	struct error ignored;

	if (db->handle && !sqlite3_get_autocommit(db->handle))
		run(sql, "ROLLBACK", NULL, &ignored);
	if (db->access != SQL_READ)
		file_unlock(db->log);
	db->access = SQL_READ;
}

static int begin(struct sql *sql, enum sql_access access, struct error *err)
{
	struct sqlite *db = (struct sqlite *)sql;

	if (access != SQL_READ)
		TRY(lock(db, err));
	db->access = access;
	int result = run(sql, access == SQL_READ ? "BEGIN" : "BEGIN IMMEDIATE", NULL, err);
	if (result < 0)
		finish(sql);
	return result < 0 ? result : 0;
}

static int sync_log(struct sql *sql, struct error *err)
{
	struct sqlite *db = (struct sqlite *)sql;

	if (fdatasync(db->log) < 0)
		return fail(err, errno, "cannot sync %s: %m; check the disk and its free space",
			    db->sql.name);
	return 0;
}

static int commit(struct sql *sql, struct error *err)
{
	struct sqlite *db = (struct sqlite *)sql;
	enum sql_access access = db->access;
	int result = run(sql, "COMMIT", NULL, err);

	finish(sql);
	TRY(result);
	db->wrote |= access != SQL_READ;
	db->wrote_synced |= access == SQL_WRITE_SYNCED;
	return access == SQL_WRITE_SYNCED ? sync_log(sql, err) : 0;
}

/* Moves the log into the database and empties it, once readers have let go of it. */
static int scrub(struct sql *sql, struct error *err)
{
	struct sqlite *db = (struct sqlite *)sql;

	TRY(lock(db, err));
	int code =
		sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	file_unlock(db->log);
	db->wrote = db->wrote_synced = false;
	return code == SQLITE_OK ? sync_log(sql, err) : explain(db, code, err);
}

/* After a change of secrets or keys too, so that a copy of the main file alone has them. */
static void empty_log_if_free(struct sqlite *db)
{
	struct stat log;

	if (!db->wrote || fstat(db->log, &log) < 0)
		return;
	if ((!db->wrote_synced && log.st_size <= IDLE_LOG_MAX) || file_lock(db->log, 0) < 0)
		return;
	db->sql.patience = 0;
	sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
}

static void close_database(struct sql *sql)
{
	struct sqlite *db = (struct sqlite *)sql;

	finish(sql);
	empty_log_if_free(db);
	while (db->statements) {
		AUTO_FREE struct statement *statement = db->statements;
		db->statements = statement->next;
		sqlite3_finalize(statement->prepared);
	}
	sqlite3_close(db->handle);
	if (db->log >= 0)
		file_unlock(db->log);
	fd_close(&db->log);
	free(db->sql.name);
	free(db);
}

static int64_t now(struct sql *sql)
{
	(void)sql;
	return clock_now();
}

static const struct sql_engine engine = {
	/* Only a key of this very type becomes the row id, and so needs no index. */
	.dialect = (const char *const[]){"BIGINT", "INTEGER", "BYTEA", "BLOB", NULL},
	.find_table = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = $1",
	.free = close_database,
	.begin = begin,
	.commit = commit,
	.rollback = finish,
	.sync = sync_log,
	.scrub = scrub,
	.now = now,
	.define = define,
	.run = run,
	.send = run,
	.query = query,
	.next = next,
	.free_rows = free_rows,
	.number = number,
	.text = text,
	.bytes = bytes,
};

/* Never by open(): closing a descriptor would drop the locks of our other connections. */
static int find_file(const char *path, bool create, struct error *err)
{
	struct stat file;

	/* SQLite gives its log and index the same mode. */
	if (create && mknod(path, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
		return fail(err, errno, "cannot create %s: %m; check its directory", path);
	if (stat(path, &file) < 0)
		return fail(err, errno, "cannot open %s: %m; check its directory", path);
	if (!create && file.st_size == 0)
		return fail(err, ENOENT, "%s is empty; run `vault init` or `vault restore`", path);
	return 0;
}

static int configure(struct sqlite *db, struct error *err)
{
	static const char settings[] =
		"PRAGMA page_size = 2048; PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL;"
		"PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA user_version";
	int result = 0;

	sqlite3_busy_handler(db->handle, wait_while_busy, db);
	sqlite3_wal_autocheckpoint(db->handle, 4000);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	/* Whoever can write the file must not be able to rewrite our statements. */
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	/* Two that turn a new file to WAL at once get no wait from SQLite. */
	for (int64_t start = clock_monotonic();
	     (result = define(&db->sql, settings, err)) == -EBUSY &&
	     clock_monotonic() - start < db->sql.patience;)
		usleep(1000);
	return result;
}

int sql_open(const char *path, bool create, struct sql **out, struct error *err)
{
	TRY(find_file(path, create, err));
	struct sqlite *db = xzalloc(sizeof *db);
	*db = (struct sqlite){.sql = {&engine, xstrdup(path), MINUTE}, .log = -1};
	AUTO(sql) *owner = &db->sql;

	int code = sqlite3_open_v2(path, &db->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
				   NULL);
	if (code != SQLITE_OK)
		return explain(db, code, err);
	TRY(configure(db, err));
	db->log = open(sqlite3_filename_wal(sqlite3_db_filename(db->handle, "main")),
		       O_RDONLY | O_CLOEXEC);
	if (db->log < 0)
		return explain(db, SQLITE_CANTOPEN, err);
	*out = TAKE(owner);
	return 0;
}
