/* Reading events in order, a page at a time. Each is checked against the one before it. */
#pragma once

#include "audit/chain.h"

/* Zeroed, it lets everything through. */
struct audit_filter {
	const char *agent;
	const char *task;
	const char *secret;
	const char *kind; /* "request.settled", or all under "request" */
	bool refusals_only;
	int64_t since;
	int64_t before;
};

struct audit_entry {
	struct audit_record record; /* its kind is NULL if it only stands for pruned events */
	bool sound;                 /* false if it, or the hash before it, was altered */
};

/*
 * Set chain and filter, and zero the rest. Outside a transaction it holds no snapshot between
 * calls, so a slow consumer holds nobody up.
 */
struct audit_reader {
	const struct audit_chain *chain;
	struct audit_filter filter;

	bool started;
	int64_t after;
	struct arena arena;
	struct audit_entry *page;
	size_t count;
	size_t next;
};

void audit_reader_cleanup(struct audit_reader *reader);

/* Before the first read: skips all but the last count events that match. */
int audit_seek_last(struct audit_reader *reader, int64_t count, struct error *err);

/* Returns 1 with an entry that holds until the next call, or 0 at the log's present end. */
int audit_read(struct audit_reader *reader, const struct audit_entry **out, struct error *err);

bool audit_is_refusal(const struct audit_record *record);

/* The event's detail; an empty object if it has none. */
json_t *audit_detail(const struct audit_record *record);

/* One line of ASCII, which a terminal cannot take for a command. */
#define AUDIT_JSON_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* Appends the event as such a line. */
void audit_entry_line(const struct audit_entry *entry, struct buffer *out);
