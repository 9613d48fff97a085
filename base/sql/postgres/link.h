/*
 * A pipelined connection on which no wait is unbounded. Any failure closes it, so the server
 * rolls back and no half-known state is left to repair.
 */
#pragma once

#include "base/sql/engine.h"
#include "base/sql/postgres/libpq.h"

struct link {
	struct sql sql;
	char *url;
	const struct sql_listener *listener;

	PGconn *connection; /* NULL while there is none */
	bool ready;         /* else it is still being made */
	PostgresPollingStatusType progress;
	int64_t attempt_deadline;
	int64_t next_attempt;
	struct error failure; /* why it was last closed */

	const char **prepared; /* each is named after its index */
	size_t prepared_count;
	size_t unanswered;
	int64_t clock_offset; /* the server's clock, less our monotonic one */
};

/* Checks the URL and makes the first connection. */
int link_open(struct link *link, const char *url, struct error *err);
/* Connects again if need be, holding the caller up only briefly. Outside a transaction. */
int link_ensure(struct link *link, struct error *err);
void link_close(struct link *link);

/* Adds a statement to the pipeline. */
int link_queue(struct link *link, const char *statement, const struct sql_value *values,
	       struct error *err);
/* One round trip: sends what is queued, and gives the last result unless last is NULL. */
int link_exchange(struct link *link, PGresult **last, struct error *err);
/* Takes in notifications, and notices a connection that the server has closed. */
void link_receive(struct link *link);

/* Results are binary. This reads an integer of either size; NULL is 0, and anything else -1. */
int64_t link_number(const PGresult *result, int row, int column);

/* Its answer sets clock_offset. No other statement gives a timestamp. */
extern const char link_read_clock[];

#define LINK_CHANNEL "vault"
