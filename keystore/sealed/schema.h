/* The tables, and the format's number. docs/store-format.md describes both. */
#pragma once

#include "keystore/sealed/node.h"

enum { STORE_FORMAT = 1 };

int schema_create(struct sql *db, struct error *err);
/* Refuses, with ENOTSUP, a format that this version cannot read. */
int schema_check_format(int64_t format, struct error *err);

/* The one number that a statement gives. */
int query_number(struct sql *db, const char *statement, int64_t *out, struct error *err);

#define SQL_SPAN(span) SQL_BYTES((span).bytes, (span).len)

static inline struct span column_span(struct sql_rows *rows, int column)
{
	struct span span = {0};

	span.bytes = sql_bytes(rows, column, &span.len);
	return span;
}
