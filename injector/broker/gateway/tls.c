#include "injector/broker/gateway/tls.h"

#include <glob.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/strings.h"
#include "keystore/terms/scope.h"

enum { LEAVES_KEPT = 64, AUTHORITY_DAYS = 20 * 365, LEAF_DAYS = 365, READ_AHEAD = 64 * 1024 };
enum { GROUP_P256 = 23 };

/* The faster cipher first. */
#define TLS_1_3_CIPHERS "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256"

struct leaf {
	char host[HOST_NAME_SIZE];
	X509 *certificate;
};

struct tls {
	SSL_CTX *context; /* for both sides, since each takes long to make */
	X509 *authority;
	EVP_PKEY *authority_key;
	EVP_PKEY *leaf_key;
	X509 *first_blank; /* made ahead */
	struct leaf leaves[LEAVES_KEPT];
	size_t leaves_made;
};

struct extension {
	int id;
	const char *value;
};

/*
 * Putting the key in takes several times as long as the rest of a certificate. X509_set_pubkey()
 * would first set up an encoder for every kind of key, so the point goes in as it is. A handshake
 * needs it decoded, which copying does, and only a signed certificate can be copied.
 */
static X509 *blank_certificate(EVP_PKEY *key, int days)
{
	X509 *draft = X509_new();
	unsigned char *point = NULL;
	size_t len = EVP_PKEY_get1_encoded_public_key(key, &point);
	bool ok = draft && len > 0 &&
		  X509_PUBKEY_set0_param(X509_get_X509_PUBKEY(draft),
					 OBJ_nid2obj(NID_X9_62_id_ecPublicKey), V_ASN1_OBJECT,
					 OBJ_nid2obj(NID_X9_62_prime256v1), point, (int)len) &&
		  X509_time_adj_ex(X509_getm_notBefore(draft), -2, 0, NULL) &&
		  X509_time_adj_ex(X509_getm_notAfter(draft), days, 0, NULL) &&
		  X509_sign(draft, key, EVP_sha256());
	X509 *blank = ok ? X509_dup(draft) : NULL;

	X509_free(draft);
	return blank;
}

/* Fills in a blank, or frees it. With issuer NULL it signs itself. A NULL value ends the list. */
static X509 *certify(X509 *made, const char *name, X509 *issuer, EVP_PKEY *issuer_key,
		     const struct extension *extensions)
{
	X509V3_CTX context;
	uint64_t serial = 0;

	arc4random_buf(&serial, sizeof serial);
	X509V3_set_ctx(&context, issuer ? issuer : made, made, NULL, NULL, 0);
	bool ok = made && X509_set_version(made, X509_VERSION_3) &&
		  ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1) &&
		  X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
					     (const unsigned char *)name,
					     (int)strnlen(name, ub_common_name), -1, 0) &&
		  X509_set_issuer_name(made, X509_get_subject_name(issuer ? issuer : made));
	for (; ok && extensions->value; extensions++) {
		X509_EXTENSION *extension =
			X509V3_EXT_conf_nid(NULL, &context, extensions->id, extensions->value);
		ok = extension && X509_add_ext(made, extension, -1);
		X509_EXTENSION_free(extension);
	}
	if (ok && X509_sign(made, issuer_key, EVP_sha256()))
		return made;
	X509_free(made);
	return NULL;
}

int tls_make_authority(const char *agent, FILE *out, struct error *err)
{
	static const struct extension extensions[] = {
		{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
		{NID_key_usage, "critical,keyCertSign,cRLSign"},
		{NID_subject_key_identifier, "hash"},
		{0},
	};
	AUTO_FREE char *name = xasprintf("vault agent %s", agent);
	EVP_PKEY *key = EVP_EC_gen("P-256");
	X509 *authority =
		certify(blank_certificate(key, AUTHORITY_DAYS), name, NULL, key, extensions);
	bool ok = authority && PEM_write_X509(out, authority) &&
		  PEM_write_PrivateKey(out, key, NULL, NULL, 0, NULL, NULL) && fflush(out) == 0;

	X509_free(authority);
	EVP_PKEY_free(key);
	return ok ? 0 : fail(err, EIO, "cannot make a certificate authority");
}

static X509 *leaf_for(struct tls *tls, const char *host)
{
	for (size_t i = 0; i < LEAVES_KEPT; i++)
		if (tls->leaves[i].certificate && equal(tls->leaves[i].host, host))
			return tls->leaves[i].certificate;

	AUTO_FREE char *names =
		host_is_loopback(host) && !host_is_address(host)
			? xasprintf("DNS:%s,IP:127.0.0.1", host)
			: xasprintf("%s:%s", host_is_address(host) ? "IP" : "DNS", host);
	const struct extension extensions[] = {
		{NID_subject_alt_name, names},
		{NID_key_usage, "critical,digitalSignature"},
		{NID_ext_key_usage, "serverAuth"},
		{NID_authority_key_identifier, "keyid"},
		{0},
	};
	struct leaf *leaf = &tls->leaves[tls->leaves_made++ % LEAVES_KEPT];

	X509_free(leaf->certificate);
	snprintf(leaf->host, sizeof leaf->host, "%s", host);
	X509 *blank = TAKE(tls->first_blank) ?: blank_certificate(tls->leaf_key, LEAF_DAYS);
	leaf->certificate = certify(blank, host, tls->authority, tls->authority_key, extensions);
	return leaf->certificate;
}

static SSL_CTX *new_context(void)
{
	SSL_CTX *context = SSL_CTX_new(TLS_method());

	if (!context)
		out_of_memory();
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_ciphersuites(context, TLS_1_3_CIPHERS);
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET |
					     SSL_OP_CIPHER_SERVER_PREFERENCE);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE |
					  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
					  SSL_MODE_NO_AUTO_CHAIN);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_read_ahead(context, true);
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
	return context;
}

/*
 * A client that opens with P-384 or P-521 costs milliseconds in every handshake, and asking it to
 * start again costs next to nothing on loopback. One that has no other group keeps its own.
 */
static int prefer_fast_groups(SSL *connection, int *alert UNUSED, void *context UNUSED)
{
	const unsigned char *groups = NULL;
	size_t len = 0;

	SSL_client_hello_get0_ext(connection, TLSEXT_TYPE_supported_groups, &groups, &len);
	for (size_t at = 2; at + 2 <= len; at += 2)
		if (groups[at] == 0 && groups[at + 1] == GROUP_P256)
			return SSL_set1_groups_list(connection, "X25519:P-256");
	return SSL_CLIENT_HELLO_SUCCESS;
}

static bool has_hashed_roots(void)
{
	AUTO_FREE char *pattern = xasprintf("%s/0*.0", X509_get_default_cert_dir());
	CLEANUP(globfree) glob_t found = {0};

	return glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
}

/* Parsing the system's bundle takes 30 ms; its hashed directory is read one root at a time. */
static int load_roots(SSL_CTX *context, struct error *err)
{
	const char *given = getenv(X509_get_default_cert_file_env());
	AUTO_FREE char *file = realpath(given ? given : X509_get_default_cert_file(), NULL);
	AUTO_FREE char *system = realpath(X509_get_default_cert_file(), NULL);

	SSL_CTX_set_default_verify_dir(context);
	if (file && system && equal(file, system) && !getenv(X509_get_default_cert_dir_env()) &&
	    has_hashed_roots())
		return 0;
	if (!(file && SSL_CTX_load_verify_file(context, file)) && given)
		return fail(err, EINVAL,
			    "SSL_CERT_FILE names no readable file of certificates; correct or "
			    "unset it");
	ERR_clear_error();
	return 0;
}

/* PEM_read_bio_PrivateKey() first sets up a decoder for every kind of key. */
static EVP_PKEY *read_ec_key(BIO *pem)
{
	unsigned char *der = NULL;
	long len = 0;

	if (!PEM_bytes_read_bio(&der, &len, NULL, PEM_STRING_PKCS8INF, pem, NULL, NULL))
		return NULL;
	EVP_PKEY *key = d2i_PrivateKey(EVP_PKEY_EC, NULL, &(const unsigned char *){der}, len);
	OPENSSL_clear_free(der, (size_t)len);
	return key;
}

int tls_take_authority(struct tls *tls, const struct secret *authority, struct error *err)
{
	BIO *pem = BIO_new_mem_buf(authority->bytes, (int)authority->len);

	tls->authority = PEM_read_bio_X509(pem, NULL, NULL, NULL);
	tls->authority_key = read_ec_key(pem);
	BIO_free(pem);
	if (!tls->authority || !tls->authority_key)
		return fail(err, EIO, "the agent's certificate authority cannot be read");
	return 0;
}

int tls_new(struct tls **out, struct error *err)
{
	struct tls *tls = *out = xzalloc(sizeof *tls);

	tls->leaf_key = EVP_EC_gen("P-256");
	tls->first_blank = blank_certificate(tls->leaf_key, LEAF_DAYS);
	if (!tls->first_blank)
		return fail(err, EIO, "OpenSSL cannot make a P-256 key");
	tls->context = new_context();
	SSL_CTX_set_client_hello_cb(tls->context, prefer_fast_groups, NULL);
	return load_roots(tls->context, err);
}

static SSL *checked(SSL *connection, bool ok)
{
	if (ok)
		return connection;
	SSL_free(connection);
	ERR_clear_error();
	return NULL;
}

SSL *tls_as_server(struct tls *tls, const char *host)
{
	SSL *connection = SSL_new(tls->context);
	X509 *leaf = leaf_for(tls, host);

	SSL_set_accept_state(connection);
	SSL_set_verify(connection, SSL_VERIFY_NONE, NULL);
	return checked(connection,
		       leaf && SSL_use_cert_and_key(connection, leaf, tls->leaf_key, NULL, true));
}

SSL *tls_as_client(struct tls *tls, const char *host)
{
	SSL *connection = SSL_new(tls->context);

	SSL_set_connect_state(connection);
	SSL_set_default_read_buffer_len(connection, READ_AHEAD);
	SSL_set_hostflags(connection, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	return checked(connection, SSL_set1_host(connection, host) &&
					   (host_is_address(host) ||
					    SSL_set_tlsext_host_name(connection, host)));
}
