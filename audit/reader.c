#include "audit/reader.h"

#include <sodium.h>

#include "base/units.h"

enum { PAGE_EVENTS = 1024 };

/* The values are those of query_matching(). */
#define MATCHING                                                                         \
	" WHERE e.sequence > $1 AND e.sequence <= $2"                                    \
	" AND ($4 = '' OR e.agent = $4) AND ($5 = '' OR e.task = $5)"                    \
	" AND ($6 = '' OR e.secret = $6)"                                                \
	" AND ($7 = '' OR e.kind = $7 OR substr(e.kind, 1, length($7) + 1) = $7 || '.')" \
	" AND ($8 = 0 OR e.kind LIKE '%.refused' OR e.kind LIKE '%.deny')"               \
	" AND ($9 = 0 OR e.time >= $9) AND ($10 = 0 OR e.time < $10)"

void audit_reader_cleanup(struct audit_reader *reader)
{
	arena_cleanup(&reader->arena);
}

bool audit_is_refusal(const struct audit_record *record)
{
	return ends_with(record->kind, ".refused") || ends_with(record->kind, ".deny");
}

static struct sql_value text_or_empty(const char *text)
{
	return SQL_TEXT(text ? text : "");
}

static int query_matching(const struct audit_reader *reader, const char *statement, int64_t end,
			  int64_t count, struct sql_rows **out, struct error *err)
{
	const struct audit_filter *filter = &reader->filter;

	return sql_query(reader->chain->db, statement,
			 SQL_VALUES(SQL_NUMBER(reader->started ? reader->after : INT64_MIN),
				    SQL_NUMBER(end), SQL_NUMBER(count),
				    text_or_empty(filter->agent), text_or_empty(filter->task),
				    text_or_empty(filter->secret), text_or_empty(filter->kind),
				    SQL_NUMBER(filter->refusals_only), SQL_NUMBER(filter->since),
				    SQL_NUMBER(filter->before)),
			 out, err);
}

int audit_seek_last(struct audit_reader *reader, int64_t count, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;

	TRY(query_matching(reader,
			   "SELECT e.sequence FROM events e" MATCHING
			   " ORDER BY e.sequence DESC LIMIT 1 OFFSET $3",
			   INT64_MAX, count, &rows, err));
	int found = sql_next(rows, err);
	if (found > 0) {
		reader->started = true;
		reader->after = sql_number(rows, 0);
	}
	return found < 0 ? found : 0;
}

/* Leaves it zero unless the column has the right length. */
static void copy_hash(unsigned char *hash, struct sql_rows *rows, int column)
{
	size_t len = 0;
	const void *bytes = sql_bytes(rows, column, &len);

	if (len == AUDIT_HASH_SIZE)
		memcpy(hash, bytes, len);
}

static void take_entry(struct audit_reader *reader, struct sql_rows *rows)
{
	struct audit_entry *entry = &reader->page[reader->count++];
	struct audit_head previous = {0};

	entry->record = (struct audit_record){
		.sequence = sql_number(rows, 0),
		.time = sql_number(rows, 1),
		.kind = arena_strdup(&reader->arena, sql_text(rows, 2)),
		.agent = arena_strdup(&reader->arena, sql_text(rows, 3)),
		.task = arena_strdup(&reader->arena, sql_text(rows, 4)),
		.secret = arena_strdup(&reader->arena, sql_text(rows, 5)),
		.detail = arena_strdup(&reader->arena, sql_text(rows, 6)),
	};
	copy_hash(entry->record.hash, rows, 7);
	copy_hash(previous.hash, rows, 8);
	struct audit_head due = audit_link(reader->chain->key, &previous, &entry->record);
	entry->sound = crypto_verify_32(due.hash, entry->record.hash) == 0;
}

static int find_end(struct sql *db, int64_t *out, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;

	TRY(sql_query(db, "SELECT max(sequence) FROM events", NULL, &rows, err));
	TRY(sql_next(rows, err));
	*out = sql_number(rows, 0);
	return 0;
}

static int load_page(struct audit_reader *reader, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;
	int64_t end = 0;
	int found = 0;

	arena_cleanup(&reader->arena);
	reader->page = arena_alloc(&reader->arena, PAGE_EVENTS, sizeof *reader->page);
	reader->count = reader->next = 0;
	TRY(find_end(reader->chain->db, &end, err));
	TRY(query_matching(
		reader,
		"SELECT e.sequence, e.time, e.kind, e.agent, e.task, e.secret, e.detail,"
		" e.hash, (SELECT p.hash FROM events p WHERE p.sequence = e.sequence - 1)"
		" FROM events e" MATCHING " ORDER BY e.sequence LIMIT $3",
		end, PAGE_EVENTS, &rows, err));
	while (reader->count < PAGE_EVENTS && (found = sql_next(rows, err)) > 0)
		take_entry(reader, rows);
	TRY(found);
	reader->started = true;
	reader->after = found ? reader->page[PAGE_EVENTS - 1].record.sequence : end;
	return 0;
}

int audit_read(struct audit_reader *reader, const struct audit_entry **out, struct error *err)
{
	if (reader->next == reader->count)
		TRY(load_page(reader, err));
	if (reader->count == 0)
		return 0;
	*out = &reader->page[reader->next++];
	return 1;
}

json_t *audit_detail(const struct audit_record *record)
{
	json_auto_t *detail =
		record->detail ? json_loads(record->detail, JSON_ALLOW_NUL, NULL) : NULL;

	return json_is_object(detail) ? TAKE(detail) : json_object();
}

/* Releases the value. */
static void append_value(struct buffer *out, json_t *value)
{
	AUTO_FREE char *text = json_dumps(value, AUDIT_JSON_FLAGS | JSON_ENCODE_ANY);

	buffer_append_text(out, text);
	json_decref(value);
}

static bool is_printable_ascii(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return *text == '\0';
}

static void append_member(struct buffer *out, const char *lead, const char *text)
{
	buffer_append_text(out, lead);
	append_value(out, json_text(text));
}

void audit_entry_line(const struct audit_entry *entry, struct buffer *out)
{
	const struct audit_record *record = &entry->record;

	buffer_printf(out, "{\"sequence\":%lld,\"time\":\"%s\"", (long long)record->sequence,
		      format_time(record->time).text);
	append_member(out, ",\"kind\":", record->kind);
	append_member(out, ",\"agent\":", record->agent);
	append_member(out, ",\"task\":", record->task);
	append_member(out, ",\"secret\":", record->secret);
	buffer_append_text(out, ",\"detail\":");
	/* A sound detail is JSON of our own making, and parsing it would be most of the work. */
	if (entry->sound && record->detail && is_printable_ascii(record->detail))
		buffer_append_text(out, record->detail);
	else
		append_value(out, audit_detail(record));
	buffer_append_text(out, entry->sound ? "}\n" : ",\"altered\":true}\n");
}
