/*
 * The one way to the database. Statements are portable between SQLite and PostgreSQL: they are
 * string constants with $1, $2... for values, prepared once and cached by address.
 *
 * A damaged database fails with EBADMSG, a broken constraint with EEXIST. After any failure, roll
 * the transaction back: PostgreSQL refuses to go on with it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

struct sql;
struct sql_rows;

enum sql_type { SQL_END, SQL_NULL, SQL_NUMBER, SQL_TEXT, SQL_BYTES };

struct sql_value {
	enum sql_type type;
	int64_t number;
	const void *bytes;
	size_t len;
};

#define SQL_NUMBER(value) ((struct sql_value){.type = SQL_NUMBER, .number = (value)})
/* A NULL text is SQL's NULL. */
#define SQL_TEXT(text) ((struct sql_value){.type = SQL_TEXT, .bytes = (text)})
#define SQL_BYTES(data, size) \
	((struct sql_value){.type = SQL_BYTES, .bytes = (data), .len = (size)})
/* A statement's values, in order. Pass NULL where there are none. */
#define SQL_VALUES(...) ((const struct sql_value[]){__VA_ARGS__, {.type = SQL_END}})

/* SQLite. Fails with ENOENT if there is no such file. */
int sql_open(const char *path, bool create, struct sql **out, struct error *err);
/*
 * PostgreSQL. While the server is out of reach calls fail with ENOTCONN, within seconds, and the
 * next transaction connects again. A commit that failed so may still have gone through.
 */
int sql_connect(const char *url, struct sql **out, struct error *err);
/* Rolls back an open transaction. */
void sql_free(struct sql *db);
DEFINE_CLEANUP(sql)

/* Whether other machines may be using it. */
bool sql_is_shared(const struct sql *db);
/* For messages: its path, or its address without a password. */
const char *sql_name(const struct sql *db);

enum sql_access {
	SQL_READ,  /* one snapshot; blocks no writer */
	SQL_WRITE, /* holds the write lock; survives kill -9, and power loss after sql_sync() */
	SQL_WRITE_SYNCED, /* holds the write lock; on disk when the commit returns */
};

/* How long to wait for the write lock before failing with EBUSY; at first up to a minute. */
void sql_set_patience(struct sql *db, int64_t patience);

int sql_begin(struct sql *db, enum sql_access access, struct error *err);
int sql_commit(struct sql *db, struct error *err);
void sql_rollback(struct sql *db);

/* Puts every commit so far on disk. */
int sql_sync(struct sql *db, struct error *err);
/*
 * Makes deleted bytes leave the database's files, or fails with EBUSY. Outside a transaction.
 * A server's files are beyond its reach.
 */
int sql_scrub(struct sql *db, struct error *err);

/* The database's clock, which all of its users share. */
int64_t sql_now(struct sql *db);

/*
 * Runs statements that define tables. Their column types are BIGINT, TEXT and BYTEA. A table may
 * end with WITHOUT ROWID, which saves SQLite an index and means nothing to PostgreSQL.
 */
int sql_define(struct sql *db, const char *statements, struct error *err);
/* Ends the definition of a table whose rows are rewritten all the time. */
#define SQL_OFTEN_UPDATED " /* often updated */"

/* Returns 1 or 0. */
int sql_has_table(struct sql *db, const char *name, struct error *err);

/* Returns the number of rows changed. */
int sql_run(struct sql *db, const char *statement, const struct sql_value *values,
	    struct error *err);

/*
 * sql_run() without the count, which spares a round trip to a server. Only within a transaction:
 * a failure may show as late as its commit.
 */
int sql_send(struct sql *db, const char *statement, const struct sql_value *values,
	     struct error *err);

/* Values are copied. Free the rows before the transaction ends. */
int sql_query(struct sql *db, const char *statement, const struct sql_value *values,
	      struct sql_rows **out, struct error *err);
/* Returns 1 at a row, 0 after the last. */
int sql_next(struct sql_rows *rows, struct error *err);
void sql_rows_free(struct sql_rows *rows);
DEFINE_CLEANUP(sql_rows)

/*
 * Columns count from 0. Pointers hold until the next row. SQL's NULL reads as 0 or NULL. A number
 * or text of the wrong type reads as -1 or "", so it cannot pass a check yet escape a WHERE.
 */
int64_t sql_number(struct sql_rows *rows, int column);
const char *sql_text(struct sql_rows *rows, int column);
const void *sql_bytes(struct sql_rows *rows, int column, size_t *len);

/* Within a write transaction: its commit will wake the listeners of a shared database. */
int sql_notify(struct sql *db, struct error *err);

struct sql_listener {
	/* The socket to watch is now this one, or none if it is -1. The old one is still open. */
	void (*moved)(void *context, int socket);
	/* Somebody committed sql_notify(). It can come during any call, so it must not use db. */
	void (*notified)(void *context);
	void *context;
};

/* For a shared database, outside a transaction. It outlasts reconnection. NULL ends it. */
int sql_listen(struct sql *db, const struct sql_listener *listener, struct error *err);
/* Call it when the socket is readable. */
void sql_receive(struct sql *db);
