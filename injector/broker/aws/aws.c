#include "injector/broker/aws/aws.h"

#include <fnmatch.h>
#include <time.h>

#include "injector/broker/aws/actions.h"
#include "injector/broker/aws/services.h"
#include "injector/broker/aws/sigv4.h"

#define PAYLOAD_HEADER "x-amz-content-sha256"
#define UNSIGNED "UNSIGNED-PAYLOAD"

static const char *const signature_fields[] = {
	"authorization",   "x-amz-algorithm",     "x-amz-credential",
	"x-amz-date",      "x-amz-expires",       "x-amz-security-token",
	"x-amz-signature", "x-amz-signedheaders", NULL,
};

static bool is_s3(const struct aws_claim *claim)
{
	return starts_with(claim->service, "s3") && !equal(claim->service, "s3tables") &&
	       !equal(claim->service, "s3vectors");
}

/* With id NULL, any of the site's AWS keys. */
static const struct credential *aws_key_at(const struct site *site, const char *id)
{
	for (size_t i = 0; i < site->map->destination_count; i++) {
		const struct credential *key = site->map->destinations[i].key;
		if (key && binding_uses(&key->binding, "aws") && (!id || equal(id, key->token)) &&
		    site_key(site, i))
			return key;
	}
	return NULL;
}

/* Removes a presigned URL's signature from the query, and returns its credential or NULL. */
static const char *take_from_query(struct request *request)
{
	struct arena *arena = &request->arena;
	char *rest = arena_strdup(arena, request->target.query ?: "");
	const char *credential = NULL;
	struct strings kept = {0};

	for (struct parameter parameter; parameter_next(&rest, arena, &parameter);) {
		if (header_is(parameter.name, "x-amz-credential") ||
		    header_is(parameter.name, "awsaccesskeyid"))
			credential = parameter.value;
		else if (!header_is_any(parameter.name, signature_fields))
			strings_add(arena, &kept, parameter.text);
	}
	if (credential)
		request->target.query = kept.count ? strings_join(arena, &kept, "&") : NULL;
	return credential;
}

static const char *credential_in_header(struct request *request)
{
	const char *value = http_header(request->head, "authorization");
	const char *credential = value ? strstr(value, "Credential=") : NULL;

	if (!credential || !starts_with(value, "AWS4-"))
		return NULL;
	credential += strlen("Credential=");
	return arena_copy(&request->arena, credential, strcspn(credential, ", "));
}

static bool is_name(const char *text)
{
	return strlen(text) < 64 && fnmatch("+([A-Za-z0-9_-])", text, FNM_EXTMATCH) == 0;
}

/* credential is ID/DATE/REGION/SERVICE/aws4_request. */
static int read_scope(struct request *request, const char *credential, struct aws_claim *claim,
		      struct objection *objection)
{
	const struct site *site = request->site;
	struct strings parts = strings_split(&request->arena, credential, "/");
	struct aws_key key;

	claim->key = parts.count ? aws_key_at(site, parts.items[0]) : NULL;
	if (!claim->key)
		return object(
			objection, FORBIDDEN, "credential",
			"the request is signed with a key that is not this task's for %s; use "
			"$AWS_ACCESS_KEY_ID, or add the key with `vault set`",
			site->host);
	if (!site->tls && !host_is_loopback(site->host))
		return object(objection, FORBIDDEN, "cleartext",
			      "%s never signs in the clear; use https://%s", claim->key->name,
			      site->host);
	if (parts.count != 5 || !is_name(parts.items[2]) || !is_name(parts.items[3]))
		return object(
			objection, BAD_REQUEST, "signature",
			"only Signature Version 4 for one region can be redone; sign with that");
	claim->region = parts.items[2];
	claim->service = parts.items[3];
	if (!aws_host_serves(site->host, claim->service, claim->region))
		return object(objection, FORBIDDEN, "signature",
			      "%s is not %s in %s; sign for the host's own service and region",
			      site->host, claim->service, claim->region);
	if (aws_key_parse((const char *)claim->key->value->bytes, &request->arena, &key,
			  &objection->error) < 0)
		return object_as(objection, FORBIDDEN, "credential");
	return 0;
}

static int read_payload_mode(struct request *request, bool presigned, struct aws_claim *claim,
			     struct objection *objection)
{
	const char *mode = http_header(request->head, PAYLOAD_HEADER);

	if (mode && starts_with(mode, "STREAMING-") && !starts_with(mode, "STREAMING-" UNSIGNED))
		return object(
			objection, BAD_REQUEST, "signature",
			"signed chunks cannot be signed again; turn payload signing off in the "
			"client, as it is by default over https");
	claim->sends_payload_hash = mode || is_s3(claim);
	if (is_s3(claim))
		claim->payload_hash = mode || !presigned ? mode : UNSIGNED;
	http_drop_header(request->head, PAYLOAD_HEADER);
	return 0;
}

int aws_claim_take(struct request *request, struct objection *objection)
{
	if (!aws_key_at(request->site, NULL))
		return 0;
	const char *presigned = take_from_query(request);
	const char *credential = presigned ?: credential_in_header(request);
	if (!credential)
		return 0;

	struct aws_claim *claim = arena_alloc(&request->arena, 1, sizeof *claim);
	TRY(read_scope(request, credential, claim, objection));
	request->aws = claim;
	/* It names no header of the request, so nothing is swapped for it. */
	request->placements[request->placement_count++] =
		(struct placement){.key = claim->key, .header = SIGV4_ALGORITHM};
	TRY(read_payload_mode(request, presigned, claim, objection));
	for (const char *const *field = signature_fields; *field; field++)
		http_drop_header(request->head, *field);
	return aws_check_head(request, objection);
}

bool aws_needs_body(const struct request *request)
{
	return request->aws && !request->aws->payload_hash;
}

int aws_take_body(struct request *request, const struct buffer *body, struct objection *objection)
{
	struct aws_claim *claim = request->aws;

	if (!aws_needs_body(request))
		return 0;
	claim->payload_hash = sigv4_hash(buffer_text(body), body->len, &request->arena);
	return is_s3(claim) ? 0 : aws_check_body(request, body, objection);
}

static bool must_be_signed(const char *name)
{
	return strncasecmp(name, "x-amz-", strlen("x-amz-")) == 0 ||
	       strncasecmp(name, "content-", strlen("content-")) == 0;
}

static const char *timestamp(struct arena *arena)
{
	char text[sizeof "20150830T123600Z"];
	time_t now = time(NULL);
	struct tm parts;

	strftime(text, sizeof text, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
	return arena_strdup(arena, text);
}

void aws_put_signature(const struct request *request, struct buffer *out)
{
	const struct aws_claim *claim = request->aws;
	AUTO(arena) arena = {0};
	struct header headers[HTTP_HEADERS_MAX + 4];
	size_t count = 0;
	struct aws_key key;
	struct error unused;

	if (!claim ||
	    aws_key_parse((const char *)claim->key->value->bytes, &arena, &key, &unused) < 0)
		return;
	const char *time = timestamp(&arena);
	headers[count++] = (struct header){"X-Amz-Date", time};
	if (key.token)
		headers[count++] = (struct header){"X-Amz-Security-Token", key.token};
	if (claim->sends_payload_hash)
		headers[count++] = (struct header){PAYLOAD_HEADER, claim->payload_hash};
	for (size_t i = 0; i < count; i++)
		http_put_header(out, headers[i].name, headers[i].value);

	headers[count++] =
		(struct header){"Host", arena_strdup(&arena, site_authority(request->site).text)};
	for (size_t i = 0; i < request->head->count; i++)
		if (must_be_signed(request->head->headers[i].name))
			headers[count++] = request->head->headers[i];
	const struct sigv4_request signing = {
		.method = request->head->method,
		.path = request->target.path,
		.exact_path = is_s3(claim),
		.query = request->target.query ?: "",
		.headers = headers,
		.header_count = count,
		.payload_hash = claim->payload_hash,
		.time = time,
		.region = claim->region,
		.service = claim->service,
	};
	http_put_header(out, "Authorization", sigv4_authorization(&signing, &key, &arena));
}
