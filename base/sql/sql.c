#include "base/buffer.h"
#include "base/sql/engine.h"
#include "base/strings.h"

void sql_free(struct sql *db)
{
	if (db)
		db->engine->free(db);
}

bool sql_is_shared(const struct sql *db)
{
	return db->engine->notify != NULL;
}

const char *sql_name(const struct sql *db)
{
	return db->name;
}

void sql_set_patience(struct sql *db, int64_t patience)
{
	db->patience = patience;
}

int sql_begin(struct sql *db, enum sql_access access, struct error *err)
{
	return db->engine->begin(db, access, err);
}

int sql_commit(struct sql *db, struct error *err)
{
	return db->engine->commit(db, err);
}

void sql_rollback(struct sql *db)
{
	db->engine->rollback(db);
}

int sql_sync(struct sql *db, struct error *err)
{
	return db->engine->sync(db, err);
}

int sql_scrub(struct sql *db, struct error *err)
{
	return db->engine->scrub(db, err);
}

int64_t sql_now(struct sql *db)
{
	return db->engine->now(db);
}

int sql_define(struct sql *db, const char *statements, struct error *err)
{
	AUTO(buffer) translated = {0};

	while (*statements) {
		const char *const *pair = db->engine->dialect;
		while (*pair && !starts_with(statements, *pair))
			pair += 2;
		buffer_append(&translated, *pair ? pair[1] : statements,
			      *pair ? strlen(pair[1]) : 1);
		statements += *pair ? strlen(*pair) : 1;
	}
	return db->engine->define(db, buffer_text(&translated), err);
}

int sql_has_table(struct sql *db, const char *name, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;

	TRY(sql_query(db, db->engine->find_table, SQL_VALUES(SQL_TEXT(name)), &rows, err));
	return sql_next(rows, err);
}

static const struct sql_value *or_none(const struct sql_value *values)
{
	static const struct sql_value none = {.type = SQL_END};
	return values ? values : &none;
}

int sql_run(struct sql *db, const char *statement, const struct sql_value *values,
	    struct error *err)
{
	return db->engine->run(db, statement, or_none(values), err);
}

int sql_send(struct sql *db, const char *statement, const struct sql_value *values,
	     struct error *err)
{
	TRY(db->engine->send(db, statement, or_none(values), err));
	return 0;
}

int sql_query(struct sql *db, const char *statement, const struct sql_value *values,
	      struct sql_rows **out, struct error *err)
{
	return db->engine->query(db, statement, or_none(values), out, err);
}

int sql_next(struct sql_rows *rows, struct error *err)
{
	return rows->engine->next(rows, err);
}

void sql_rows_free(struct sql_rows *rows)
{
	if (rows)
		rows->engine->free_rows(rows);
}

int64_t sql_number(struct sql_rows *rows, int column)
{
	return rows->engine->number(rows, column);
}

const char *sql_text(struct sql_rows *rows, int column)
{
	return rows->engine->text(rows, column);
}

const void *sql_bytes(struct sql_rows *rows, int column, size_t *len)
{
	return rows->engine->bytes(rows, column, len);
}

int sql_notify(struct sql *db, struct error *err)
{
	return sql_is_shared(db) ? sql_send(db, db->engine->notify, NULL, err) : 0;
}

int sql_listen(struct sql *db, const struct sql_listener *listener, struct error *err)
{
	return db->engine->listen(db, listener, err);
}

void sql_receive(struct sql *db)
{
	db->engine->receive(db);
}
