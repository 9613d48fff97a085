#include "injector/broker/trust.h"

#include <endian.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "base/io.h"

#define JAVA_STORE SANDBOX_RUN "/trust.jks"
#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define PEM_END "-----END CERTIFICATE-----"

enum { BUNDLE_MAX = 8 << 20, JAVA_COUNT_OFFSET = 8, JAVA_TRUSTED_CERTIFICATE = 2 };

static const char *const system_bundles[] = {
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
};

static const char *const bundle_variables[] = {
	"SSL_CERT_FILE",     "CURL_CA_BUNDLE",    "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
	"GIT_SSL_CAINFO",    "AWS_CA_BUNDLE",     "CARGO_HTTP_CAINFO",  "DENO_CERT",
	"NIX_SSL_CERT_FILE", "npm_config_cafile",
};

/* The same certificates in both forms. */
struct roots {
	struct buffer pem;
	struct buffer java;
	uint32_t count;
};

static void roots_cleanup(struct roots *roots)
{
	buffer_cleanup(&roots->pem);
	buffer_cleanup(&roots->java);
}

static void put_big_endian(struct buffer *out, uint64_t number, size_t size)
{
	uint64_t encoded = htobe64(number);
	buffer_append(out, (const char *)&encoded + sizeof encoded - size, size);
}

static void put_java_text(struct buffer *out, const char *text)
{
	put_big_endian(out, strlen(text), 2);
	buffer_append_text(out, text);
}

/* Java hands each entry of a JKS file to a reader that also takes PEM, so nothing is decoded. */
static void add_root(struct roots *roots, const char *pem, size_t len)
{
	char alias[16];

	buffer_append(&roots->pem, pem, len);
	buffer_append_text(&roots->pem, "\n");
	snprintf(alias, sizeof alias, "%u", roots->count++);
	put_big_endian(&roots->java, JAVA_TRUSTED_CERTIFICATE, 4);
	put_java_text(&roots->java, alias);
	put_big_endian(&roots->java, 0, 8); /* when it was added */
	put_java_text(&roots->java, "X.509");
	put_big_endian(&roots->java, len, 4);
	buffer_append(&roots->java, pem, len);
}

/* Takes only the certificates: a private key may be among them. */
static void add_roots(struct roots *roots, const char *text)
{
	const char *end = NULL;

	while ((text = strstr(text, PEM_BEGIN)) &&
	       (end = strstr(text + strlen(PEM_BEGIN), "-----"))) {
		if (starts_with(end, PEM_END))
			add_root(roots, text, (size_t)(end - text) + strlen(PEM_END));
		text = end;
	}
}

static int add_file(struct roots *roots, const char *path, struct error *err)
{
	AUTO(buffer) text = {0};

	TRY(read_file(path, BUNDLE_MAX, &text, err));
	add_roots(roots, buffer_text(&text));
	return 0;
}

/* As OpenSSL does, passes over what cannot be read. */
static void add_directories(struct roots *roots, const char *list, struct arena *arena)
{
	struct strings directories = strings_split(arena, list, ":");
	struct error ignored;

	FOR_EACH_STRING (directory, &directories) {
		CLEANUP(globfree) glob_t found = {0};
		glob(arena_printf(arena, "%s/*.[0-9]", directory), GLOB_NOSORT, NULL, &found);
		for (size_t i = 0; i < found.gl_pathc; i++)
			add_file(roots, found.gl_pathv[i], &ignored);
	}
}

static int add_callers_roots(struct roots *roots, const char *system, struct arena *arena,
			     struct error *err)
{
	const char *file = getenv("SSL_CERT_FILE") ?: "";

	if (system)
		TRY(add_file(roots, system, err));
	if (*file && !equal(file, system ?: "") && add_file(roots, file, err) < 0)
		return fail_within(err, "SSL_CERT_FILE");
	add_directories(roots, getenv("SSL_CERT_DIR") ?: "", arena);
	return 0;
}

static const char *find_system_bundle(void)
{
	for (size_t i = 0; i < COUNT_OF(system_bundles); i++)
		if (access(system_bundles[i], R_OK) == 0)
			return system_bundles[i];
	return NULL;
}

int trust_plan(const struct secret *authority, bool relays, struct arena *arena,
	       struct broker_network *network, struct error *err)
{
	/* Magic number, version and room for the count. Without a password there is no checksum. */
	static const char java_header[12] = "\xfe\xed\xfe\xed\0\0\0\2";
	const char *system = find_system_bundle();
	const char *bundle = system ?: SANDBOX_RUN "/trust.pem";
	AUTO(roots) roots = {0};

	buffer_append(&roots.java, java_header, sizeof java_header);
	add_roots(&roots, (const char *)authority->bytes);
	if (relays)
		TRY(add_callers_roots(&roots, system, arena, err));
	uint32_t count = htobe32(roots.count);
	memcpy(roots.java.bytes + JAVA_COUNT_OFFSET, &count, sizeof count);

	network_add_file(network, bundle, roots.pem.bytes, roots.pem.len, arena);
	network_add_file(network, JAVA_STORE, roots.java.bytes, roots.java.len, arena);
	for (size_t i = 0; i < COUNT_OF(bundle_variables); i++)
		strings_add(arena, &network->environment,
			    arena_printf(arena, "%s=%s", bundle_variables[i], bundle));
	strings_add(arena, &network->environment,
		    "JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=" JAVA_STORE);
	return 0;
}
