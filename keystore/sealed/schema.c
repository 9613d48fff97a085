#include "keystore/sealed/schema.h"

#include "audit/chain.h"

static const char keystore_schema[] =
	"CREATE TABLE store (format BIGINT, id TEXT, audit_key BYTEA, root BYTEA);"
	"CREATE TABLE nodes (id BIGINT PRIMARY KEY, sealed BYTEA)" SQL_OFTEN_UPDATED ";"
	"CREATE TABLE public_records (name TEXT PRIMARY KEY, body BYTEA);";

int schema_create(struct sql *db, struct error *err)
{
	TRY(sql_define(db, keystore_schema, err));
	return sql_define(db, audit_schema, err);
}

int schema_check_format(int64_t format, struct error *err)
{
	if (format > STORE_FORMAT)
		return fail(err, ENOTSUP,
			    "the store has format %lld, and this vault reads only up to format %d; "
			    "upgrade vault",
			    (long long)format, STORE_FORMAT);
	return format < 1 ? fail_damaged(err, "its format number was changed") : 0;
}

int query_number(struct sql *db, const char *statement, int64_t *out, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;

	TRY(sql_query(db, statement, NULL, &rows, err));
	TRY(sql_next(rows, err));
	*out = sql_number(rows, 0);
	return 0;
}
