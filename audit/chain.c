#include "audit/chain.h"

#include <sodium.h>

#include "base/wire.h"

/* No index but the sequence: an append then costs the same however long the log is. */
const char audit_schema[] =
	"CREATE TABLE events (sequence BIGINT PRIMARY KEY, time BIGINT, "
	"kind TEXT, agent TEXT, task TEXT, secret TEXT, detail TEXT, hash BYTEA);";

struct audit_head audit_link(const struct secret *key, const struct audit_head *previous,
			     const struct audit_record *record)
{
	struct audit_head head = {.sequence = record->sequence};
	AUTO(buffer) fields = {0};

	buffer_reserve(&fields, 512);
	buffer_append(&fields, previous->hash, sizeof previous->hash);
	wire_put_number(&fields, record->sequence);
	wire_put_number(&fields, record->time);
	wire_put_text(&fields, record->kind);
	wire_put_text(&fields, record->agent);
	wire_put_text(&fields, record->task);
	wire_put_text(&fields, record->secret);
	wire_put_text(&fields, record->detail);
	crypto_generichash(head.hash, sizeof head.hash, (const unsigned char *)fields.bytes,
			   fields.len, key->bytes, key->len);
	return head;
}

int audit_append(struct audit_chain *chain, const struct audit_event *event, struct error *err)
{
	json_auto_t *fields = event->detail;
	AUTO(buffer) detail = {0};

	if (fields)
		json_append(&detail, fields);
	const struct audit_record record = {
		.sequence = chain->head.sequence + 1,
		.time = sql_now(chain->db),
		.kind = event->kind,
		.agent = event->agent,
		.task = event->task,
		.secret = event->secret,
		.detail = detail.bytes,
	};
	const struct audit_head head = audit_link(chain->key, &chain->head, &record);

	TRY(sql_send(chain->db, "INSERT INTO events VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
		     SQL_VALUES(SQL_NUMBER(record.sequence), SQL_NUMBER(record.time),
				SQL_TEXT(record.kind), SQL_TEXT(record.agent),
				SQL_TEXT(record.task), SQL_TEXT(record.secret),
				SQL_TEXT(record.detail), SQL_BYTES(head.hash, sizeof head.hash)),
		     err));
	chain->head = head;
	return 0;
}
