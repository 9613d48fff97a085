#include "keystore/sealed/archive.h"

#include <sodium.h>

#include "keystore/sealed/schema.h"

enum { TAG_SIZE = crypto_secretstream_xchacha20poly1305_ABYTES };
enum { BLOCK_SIZE = 64 * 1024, BLOCK_MAX = 64 << 20, COLUMNS_MAX = 8 };

static const char magic[] = "vault backup 1\n";

static const struct table {
	bool sealed;
	const char *types; /* n for a number, t for text, b for bytes */
	const char *select;
	const char *insert;
} tables[] = {
	{true, "ntbb", "SELECT format, id, audit_key, root FROM store",
	 "INSERT INTO store VALUES ($1, $2, $3, $4)"},
	{true, "nb", "SELECT id, sealed FROM nodes ORDER BY id",
	 "INSERT INTO nodes VALUES ($1, $2)"},
	{true, "tb", "SELECT name, body FROM public_records WHERE name LIKE 'slot/%'",
	 "INSERT INTO public_records VALUES ($1, $2)"},
	{false, "tb", "SELECT name, body FROM public_records WHERE name NOT LIKE 'slot/%'",
	 "INSERT INTO public_records VALUES ($1, $2)"},
	{false, "nntttttb",
	 "SELECT sequence, time, kind, agent, task, secret, detail, hash FROM events ORDER BY "
	 "sequence",
	 "INSERT INTO events VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"},
};

/* A part of the file is blocks of whole rows, and then a block that holds none. */
struct part {
	FILE *file;
	bool encrypted;
	crypto_secretstream_xchacha20poly1305_state cipher;
	struct buffer block;
};

static void part_cleanup(struct part *part)
{
	sodium_memzero(&part->cipher, sizeof part->cipher);
	buffer_cleanup(&part->block);
}

static struct secret *stream_key(const struct store *store)
{
	struct secret *key = secret_new(crypto_secretstream_xchacha20poly1305_KEYBYTES);

	crypto_kdf_derive_from_key(key->bytes, key->len, 1, "a backup", store->master_key->bytes);
	return key;
}

/* The caller checks the file for errors. */
static void write_block(struct part *part)
{
	const struct buffer *block = &part->block;
	size_t len = block->len + (part->encrypted ? TAG_SIZE : 0);
	AUTO(buffer) framed = {0};

	wire_put_number(&framed, (int64_t)len);
	char *room = buffer_reserve(&framed, len);
	if (part->encrypted)
		crypto_secretstream_xchacha20poly1305_push(&part->cipher, (void *)room, NULL,
							   (const void *)buffer_text(block),
							   block->len, NULL, 0, 0);
	else
		memcpy(room, buffer_text(block), len);
	fwrite(framed.bytes, 1, framed.len + len, part->file);
	buffer_consume(&part->block, block->len);
}

static void put_row(struct buffer *out, const struct table *table, struct sql_rows *rows)
{
	wire_put_number(out, table - tables);
	for (int i = 0; table->types[i]; i++) {
		if (table->types[i] == 'n') {
			wire_put_number(out, sql_number(rows, i));
		} else if (table->types[i] == 't') {
			wire_put_text(out, sql_text(rows, i));
		} else {
			struct span bytes = column_span(rows, i);
			wire_put_bytes(out, bytes.bytes, bytes.len);
		}
	}
}

static int write_part(struct store *store, struct part *part, store_progress *progress,
		      struct error *err)
{
	int64_t done = 0;

	for (const struct table *table = tables; table < tables + COUNT_OF(tables); table++) {
		AUTO(sql_rows) *rows = NULL;
		int more = 0;

		if (table->sealed == part->encrypted)
			continue;
		TRY(sql_query(store_db(store), table->select, NULL, &rows, err));
		while ((more = sql_next(rows, err)) > 0) {
			put_row(&part->block, table, rows);
			if (part->block.len >= BLOCK_SIZE)
				write_block(part);
			if (progress)
				progress(++done, store->chain.head.sequence);
		}
		TRY(more);
	}
	if (part->block.len > 0)
		write_block(part);
	write_block(part);
	return 0;
}

int archive_write(struct store *store, FILE *file, store_progress *progress, struct error *err)
{
	AUTO(secret) *key = stream_key(store);
	AUTO(part) part = {.file = file};
	unsigned char header[crypto_secretstream_xchacha20poly1305_HEADERBYTES];

	fputs(magic, file);
	TRY(write_part(store, &part, NULL, err));
	part.encrypted = true;
	crypto_secretstream_xchacha20poly1305_init_push(&part.cipher, header, key->bytes);
	fwrite(header, 1, sizeof header, file);
	return write_part(store, &part, progress, err);
}

static int damaged(struct error *err)
{
	return fail(err, EBADMSG, "the backup is damaged or cut short; use another copy");
}

static int read_block(struct part *part, struct error *err)
{
	AUTO(buffer) stored = {0};
	char prefix[sizeof(int64_t)];
	struct wire length = wire_of(prefix, fread(prefix, 1, sizeof prefix, part->file));
	size_t len = (size_t)wire_number(&length);

	buffer_consume(&part->block, part->block.len);
	if (!wire_ended(&length) || len > BLOCK_MAX ||
	    fread(buffer_reserve(&stored, len), 1, len, part->file) != len)
		return damaged(err);
	char *room = buffer_reserve(&part->block, len);
	if (!part->encrypted)
		memcpy(room, stored.bytes, len);
	else if (crypto_secretstream_xchacha20poly1305_pull(&part->cipher, (void *)room, NULL, NULL,
							    (void *)stored.bytes, len, NULL, 0) < 0)
		return damaged(err);
	buffer_extend(&part->block, len - (part->encrypted ? TAG_SIZE : 0));
	return 0;
}

static int insert_row(struct store *store, struct wire *in, bool encrypted, struct error *err)
{
	struct sql_value values[COLUMNS_MAX + 1] = {0};
	uint64_t index = (uint64_t)wire_number(in);

	if (index >= COUNT_OF(tables) || tables[index].sealed == encrypted)
		return damaged(err);
	for (size_t i = 0; tables[index].types[i]; i++) {
		struct span bytes = {0};
		if (tables[index].types[i] == 'n') {
			values[i] = SQL_NUMBER(wire_number(in));
		} else if (tables[index].types[i] == 't') {
			values[i] = SQL_TEXT(wire_optional_text(in));
		} else {
			bytes.bytes = wire_bytes(in, &bytes.len);
			values[i] = SQL_SPAN(bytes);
		}
	}
	int result = in->malformed ? -EEXIST
				   : sql_send(store_db(store), tables[index].insert, values, err);
	return result == -EEXIST ? damaged(err) : result;
}

static int read_part(struct store *store, struct part *part, struct error *err)
{
	do {
		TRY(read_block(part, err));
		for (struct wire in = wire_of(part->block.bytes, part->block.len); in.left > 0;)
			TRY(insert_row(store, &in, part->encrypted, err));
	} while (part->block.len > 0);
	return 0;
}

int archive_clear(struct store *store, struct error *err)
{
	return sql_define(store_db(store),
			  "DELETE FROM store; DELETE FROM nodes; DELETE FROM public_records; "
			  "DELETE FROM events;",
			  err);
}

int archive_read_sealed(struct store *store, FILE *file, struct error *err)
{
	AUTO(part) part = {.file = file};
	char start[sizeof magic] = "";

	if (fread(start, 1, strlen(magic), file) != strlen(magic) || !equal(start, magic))
		return fail(err, EINVAL,
			    "that is not a backup that this vault reads; `vault backup` makes one");
	return read_part(store, &part, err);
}

int archive_read_rest(struct store *store, FILE *file, struct error *err)
{
	AUTO(secret) *key = stream_key(store);
	AUTO(part) part = {.file = file, .encrypted = true};
	unsigned char header[crypto_secretstream_xchacha20poly1305_HEADERBYTES];

	if (fread(header, 1, sizeof header, file) != sizeof header)
		return damaged(err);
	crypto_secretstream_xchacha20poly1305_init_pull(&part.cipher, header, key->bytes);
	return read_part(store, &part, err);
}
