#include "audit/export.h"

#include <sodium.h>

#include "audit/verify.h"
#include "base/units.h"

#define BASE64 sodium_base64_VARIANT_ORIGINAL

enum { DIGEST_SIZE = 64, CLOSING_LINES_MAX = 16 * 1024 };

static struct secret *signing_key(const struct audit_chain *chain)
{
	AUTO(secret) *seed = secret_new(crypto_sign_SEEDBYTES);
	struct secret *key = secret_new(crypto_sign_SECRETKEYBYTES);
	unsigned char public_key[crypto_sign_PUBLICKEYBYTES];

	crypto_kdf_derive_from_key(seed->bytes, seed->len, 1, "exporter", chain->key->bytes);
	crypto_sign_seed_keypair(public_key, key->bytes, seed->bytes);
	return key;
}

struct audit_public_key audit_public_key(const struct audit_chain *chain)
{
	AUTO(secret) *key = signing_key(chain);
	unsigned char bytes[crypto_sign_PUBLICKEYBYTES];
	struct audit_public_key out;

	crypto_sign_ed25519_sk_to_pk(bytes, key->bytes);
	sodium_bin2base64(out.text, sizeof out.text, bytes, sizeof bytes, BASE64);
	return out;
}

/* Empties the line. */
static void write_signed(crypto_generichash_state *digest, struct buffer *line, FILE *out)
{
	crypto_generichash_update(digest, (const unsigned char *)line->bytes, line->len);
	fwrite(line->bytes, 1, line->len, out);
	buffer_consume(line, line->len);
}

static void write_signature(const struct audit_chain *chain, crypto_generichash_state *state,
			    FILE *out)
{
	AUTO(secret) *key = signing_key(chain);
	unsigned char digest[DIGEST_SIZE], signature[crypto_sign_BYTES];
	char text[sodium_base64_ENCODED_LEN(crypto_sign_BYTES, BASE64)];

	crypto_generichash_final(state, digest, sizeof digest);
	crypto_sign_detached(signature, NULL, digest, sizeof digest, key->bytes);
	sodium_bin2base64(text, sizeof text, signature, sizeof signature, BASE64);
	fprintf(out, "{\"kind\":\"export.signature\",\"signature\":\"%s\"}\n", text);
}

int audit_export(const struct audit_chain *chain, const struct audit_filter *filter, json_t *about,
		 FILE *out, struct error *err)
{
	AUTO(audit_reader) reader = {.chain = chain, .filter = *filter};
	const struct audit_entry *entry = NULL;
	crypto_generichash_state digest;
	AUTO(buffer) line = {0};
	json_int_t count = 0;
	int found = 0;

	crypto_generichash_init(&digest, NULL, 0, DIGEST_SIZE);
	while ((found = audit_read(&reader, &entry, err)) > 0)
		if (entry->record.kind) {
			audit_entry_line(entry, &line);
			write_signed(&digest, &line, out);
			count++;
		}
	TRY(found);
	json_t *detail =
		json_pack("{sI ss}", "events", count, "head", audit_head_format(&chain->head).text);
	json_object_update(detail, about);
	json_auto_t *summary = json_pack("{ss ss so}", "time", format_time(sql_now(chain->db)).text,
					 "kind", "export.summary", "detail", detail);
	AUTO_FREE char *text = json_dumps(summary, AUDIT_JSON_FLAGS);
	buffer_printf(&line, "%s\n", text);
	write_signed(&digest, &line, out);
	write_signature(chain, &digest, out);
	return 0;
}

static bool decode(const char *text, unsigned char *out, size_t size)
{
	size_t len = 0;

	return text &&
	       sodium_base642bin(out, size, text, strlen(text), " \r\n", &len, NULL, BASE64) == 0 &&
	       len == size;
}

/* Digests all of the file but its end, which stays in *tail. */
static int digest_body(FILE *in, crypto_generichash_state *state, struct buffer *tail,
		       struct error *err)
{
	enum { CHUNK = 256 * 1024 };

	for (size_t got = 0; (got = fread(buffer_reserve(tail, CHUNK), 1, CHUNK, in)) > 0;) {
		buffer_extend(tail, got);
		size_t body = tail->len > CLOSING_LINES_MAX ? tail->len - CLOSING_LINES_MAX : 0;
		crypto_generichash_update(state, (const unsigned char *)tail->bytes, body);
		buffer_consume(tail, body);
	}
	return ferror(in) ? fail(err, errno, "cannot read the export: %m") : 0;
}

/* Parses the line that ends at *end, and moves *end to its start. */
static json_t *parse_line_before(const struct buffer *text, size_t *end)
{
	size_t stop = *end;
	const char *newline = stop ? memrchr(text->bytes, '\n', stop - 1) : NULL;

	*end = newline ? (size_t)(newline + 1 - text->bytes) : 0;
	return json_loadb(buffer_text(text) + *end, stop - *end, JSON_REJECT_DUPLICATES, NULL);
}

int audit_export_verify(FILE *in, const char *public_key, json_t **summary, struct error *err)
{
	unsigned char key[crypto_sign_PUBLICKEYBYTES], signature[crypto_sign_BYTES];
	unsigned char digest[DIGEST_SIZE];
	crypto_generichash_state state;
	AUTO(buffer) tail = {0};

	if (!decode(public_key, key, sizeof key))
		return fail(err, EINVAL,
			    "not a public key; the owner gets it with `vault audit export "
			    "--public-key`");
	crypto_generichash_init(&state, NULL, 0, DIGEST_SIZE);
	TRY(digest_body(in, &state, &tail, err));

	size_t end = tail.len;
	json_auto_t *last = parse_line_before(&tail, &end);
	if (json_object_size(last) != 2 ||
	    !decode(json_text_at(last, "signature"), signature, sizeof signature))
		return fail(err, EBADMSG,
			    "the export does not end with its signature; ask for a whole copy");
	crypto_generichash_update(&state, (const unsigned char *)tail.bytes, end);
	crypto_generichash_final(&state, digest, sizeof digest);
	if (crypto_sign_verify_detached(signature, digest, sizeof digest, key) != 0)
		return fail(err, EBADMSG, "%s; ask for a fresh copy",
			    memchr(tail.bytes, '\r', tail.len)
				    ? "the export's line endings were changed after it was signed"
				    : "the export was changed, or signed with another key");
	json_auto_t *closing = parse_line_before(&tail, &end);
	*summary = json_incref(json_object_get(closing, "detail"));
	return 0;
}
