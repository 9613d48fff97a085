/*
 * Pruning leaves a stub of the last event that went: its sequence and hash, and no kind. The stub
 * counts only if the newest audit.prune event, itself in the chain, names it.
 */
#include "audit/verify.h"

#include <inttypes.h>
#include <sodium.h>

#include "audit/reader.h"

#define PRUNE_KIND "audit.prune"
#define ADVICE "; keep a copy of the store as evidence, and compare it with a backup or export"

enum { PROGRESS_STEP = 4096 };

struct walk {
	struct audit_check *check;
	struct audit_head last;
	int64_t declared_pruned;
};

static struct audit_head head_of(const struct audit_record *record)
{
	struct audit_head head = {.sequence = record->sequence};

	memcpy(head.hash, record->hash, sizeof head.hash);
	return head;
}

static int bad_event(int64_t sequence, const char *fault, struct error *err)
{
	return fail(err, EBADMSG, "audit event %" PRId64 " %s" ADVICE, sequence, fault);
}

static bool is_stub(const struct audit_record *record)
{
	return record->sequence > 0 && !record->time && !record->kind && !record->agent &&
	       !record->task && !record->secret && !record->detail;
}

static int step(struct walk *walk, const struct audit_entry *entry, struct error *err)
{
	const struct audit_record *record = &entry->record;
	const struct audit_head *witness = &walk->check->witness;

	if (walk->last.sequence == 0 && is_stub(record))
		walk->check->pruned = record->sequence;
	else if (record->sequence > walk->last.sequence + 1)
		return bad_event(walk->last.sequence + 1, "is missing", err);
	else if (!entry->sound)
		return bad_event(record->sequence, "was altered or forged", err);

	if (record->sequence == witness->sequence &&
	    crypto_verify_32(record->hash, witness->hash) != 0)
		return bad_event(record->sequence,
				 "is not the one in that head: the store was rolled back, or is "
				 "another one",
				 err);
	if (record->kind && equal(record->kind, PRUNE_KIND)) {
		json_auto_t *detail = audit_detail(record);
		walk->declared_pruned = json_integer_value(json_object_get(detail, "through"));
	}
	walk->last = head_of(record);
	return 0;
}

static int check_ends(const struct walk *walk, const struct audit_head *head, struct error *err)
{
	const struct audit_check *check = walk->check;

	if (check->pruned > walk->declared_pruned)
		return bad_event(walk->declared_pruned + 1, "is missing", err);
	if (walk->last.sequence < head->sequence)
		return bad_event(walk->last.sequence + 1, "is missing: the log's end was cut off",
				 err);
	if (check->pruned < walk->declared_pruned)
		return bad_event(check->pruned + 1, "was pruned and has been put back", err);
	if (walk->last.sequence > head->sequence)
		return bad_event(head->sequence + 1, "is newer than the rest of the store", err);
	if (crypto_verify_32(walk->last.hash, head->hash) != 0)
		return bad_event(head->sequence, "comes from another copy of the store", err);
	if (check->witness.sequence > head->sequence)
		return bad_event(head->sequence + 1,
				 "is missing: the store was rolled back since that head", err);
	if (check->witness.sequence > 0 && check->witness.sequence < check->pruned)
		return fail(err, ERANGE,
			    "that head's event was pruned; give a head from event %" PRId64
			    " or later",
			    check->pruned);
	return 0;
}

int audit_verify(const struct audit_chain *chain, struct audit_check *check, struct error *err)
{
	AUTO(audit_reader) reader = {.chain = chain};
	const struct audit_entry *entry = NULL;
	struct walk walk = {.check = check};
	int found = 0;

	check->pruned = 0;
	while ((found = audit_read(&reader, &entry, err)) > 0) {
		TRY(step(&walk, entry, err));
		check->checked = walk.last.sequence - check->pruned;
		if (check->progress && check->checked % PROGRESS_STEP == PROGRESS_STEP - 1)
			check->progress(check->checked, chain->head.sequence - check->pruned);
	}
	TRY(found);
	return check_ends(&walk, &chain->head, err);
}

int audit_find_cut(const struct audit_chain *chain, int64_t before, struct audit_head *out,
		   struct error *err)
{
	AUTO(audit_reader) reader = {.chain = chain};
	const struct audit_entry *entry = NULL;
	int found = 0;

	*out = (struct audit_head){0};
	while ((found = audit_read(&reader, &entry, err)) > 0 && entry->record.time < before)
		if (entry->record.kind)
			*out = head_of(&entry->record);
	return found < 0 ? found : 0;
}

int audit_prune(struct audit_chain *chain, const struct audit_head *cut, struct error *err)
{
	int dropped = sql_run(chain->db, "DELETE FROM events WHERE sequence <= $1",
			      SQL_VALUES(SQL_NUMBER(cut->sequence)), err);

	/* With none, another prune has gone further meanwhile. */
	if (dropped <= 0)
		return dropped;
	TRY(sql_send(chain->db, "INSERT INTO events (sequence, hash) VALUES ($1, $2)",
		     SQL_VALUES(SQL_NUMBER(cut->sequence), SQL_BYTES(cut->hash, sizeof cut->hash)),
		     err));
	return audit_append(
		chain,
		&(struct audit_event){
			.kind = PRUNE_KIND,
			.detail = json_pack("{sI}", "through", (json_int_t)cut->sequence),
		},
		err);
}

struct audit_head_text audit_head_format(const struct audit_head *head)
{
	struct audit_head_text out;
	size_t used = (size_t)snprintf(out.text, sizeof out.text, "%" PRId64 ":", head->sequence);

	sodium_bin2hex(out.text + used, sizeof out.text - used, head->hash, sizeof head->hash);
	return out;
}

int audit_head_parse(const char *text, struct audit_head *out, struct error *err)
{
	char *rest = NULL;
	struct audit_head head = {.sequence = strtoll(text, &rest, 10)};
	size_t len = 0;

	if (head.sequence <= 0 || *rest != ':' ||
	    sodium_hex2bin(head.hash, sizeof head.hash, rest + 1, strlen(rest + 1), " \r\n", &len,
			   NULL) < 0 ||
	    len != sizeof head.hash)
		return fail(err, EINVAL,
			    "not a head; give the line that `vault audit head` printed");
	*out = head;
	return 0;
}
