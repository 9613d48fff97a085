/* What a database engine provides. Its own connection and rows begin with the structs here. */
#pragma once

#include "base/sql/sql.h"
#include "base/units.h"

struct sql {
	const struct sql_engine *engine;
	char *name;
	int64_t patience;
};

struct sql_rows {
	const struct sql_engine *engine;
};

/* Each function keeps the contract of its namesake in sql.h. */
struct sql_engine {
	/* Pairs of a portable phrase in a definition and this engine's own; ends with NULL. */
	const char *const *dialect;
	/* Gives a row if the table named $1 exists. */
	const char *find_table;
	/* Wakes the listeners. Only a shared database has it. */
	const char *notify;

	void (*free)(struct sql *db);
	int (*begin)(struct sql *db, enum sql_access access, struct error *err);
	int (*commit)(struct sql *db, struct error *err);
	void (*rollback)(struct sql *db);
	int (*sync)(struct sql *db, struct error *err);
	int (*scrub)(struct sql *db, struct error *err);
	int64_t (*now)(struct sql *db);

	int (*define)(struct sql *db, const char *statements, struct error *err);
	int (*run)(struct sql *db, const char *statement, const struct sql_value *values,
		   struct error *err);
	int (*send)(struct sql *db, const char *statement, const struct sql_value *values,
		    struct error *err);
	int (*query)(struct sql *db, const char *statement, const struct sql_value *values,
		     struct sql_rows **out, struct error *err);

	/* Only for a shared database. */
	int (*listen)(struct sql *db, const struct sql_listener *listener, struct error *err);
	void (*receive)(struct sql *db);

	int (*next)(struct sql_rows *rows, struct error *err);
	void (*free_rows)(struct sql_rows *rows);
	int64_t (*number)(struct sql_rows *rows, int column);
	const char *(*text)(struct sql_rows *rows, int column);
	const void *(*bytes)(struct sql_rows *rows, int column, size_t *len);
};
