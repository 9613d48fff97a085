/* Mints an App's installation tokens, and revokes tokens of any kind. */
#include <openssl/pem.h>
#include <sodium.h>

#include "base/units.h"
#include "injector/issuers/helper/https.h"

#define API "https://api.github.com"

/* In seconds. Both leave room for clocks that differ. */
enum { ASSERTION_BACKDATING = 60, ASSERTION_LIFETIME = 9 * 60 };

static const char *base64url(struct job *job, const void *bytes, size_t len)
{
	const int variant = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
	size_t size = sodium_base64_encoded_len(len, variant);

	return sodium_bin2base64(arena_alloc(job->arena, size, 1), size, bytes, len, variant);
}

static const char *encode_part(struct job *job, json_t *part)
{
	AUTO(buffer) text = {0};

	json_append(&text, part);
	json_decref(part);
	return base64url(job, text.bytes, text.len);
}

/* NULL unless the administrative key is an RSA key. */
static const char *sign(struct job *job, const char *text)
{
	unsigned char signature[2048];
	size_t len = sizeof signature;
	BIO *source = BIO_new_mem_buf(job->admin, -1);
	EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, "");
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	bool done = key && EVP_PKEY_is_a(key, "RSA") &&
		    EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) == 1 &&
		    EVP_DigestSign(context, signature, &len, (const void *)text, strlen(text)) == 1;

	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
	BIO_free(source);
	return done ? base64url(job, signature, len) : NULL;
}

static int make_assertion(struct job *job, const char **out, struct error *err)
{
	json_int_t now = clock_now() / SECOND;
	const char *head = encode_part(job, json_pack("{s:s, s:s}", "alg", "RS256", "typ", "JWT"));
	const char *claims =
		encode_part(job, json_pack("{s:I, s:I, s:o}", "iat", now - ASSERTION_BACKDATING,
					   "exp", now + ASSERTION_LIFETIME, "iss",
					   json_text(job_param(job, "app", ""))));
	const char *text = arena_printf(job->arena, "%s.%s", head, claims);
	const char *signature = sign(job, text);

	if (!signature)
		return fail(err, EINVAL, "the administrative key is not a GitHub App's PEM file");
	*out = arena_printf(job->arena, "%s.%s", text, signature);
	return 0;
}

/* Fills in the token's limits, and gives the address that names their installation. */
static int read_limits(struct job *job, json_t *limits, const char **url, struct error *err)
{
	struct strings repositories = job_params(job, "repository");
	struct strings permissions = job_params(job, "permission");
	const char *owner = NULL;

	FOR_EACH_STRING (repository, &repositories) {
		struct strings parts = strings_split(job->arena, repository, "/");
		if (parts.count != 2 || (owner && strcasecmp(owner, parts.items[0]) != 0))
			return fail(err, EINVAL,
				    "expected repository=OWNER/NAME, all of one owner");
		owner = parts.items[0];
		json_array_append_new(json_object_get(limits, "repositories"),
				      json_text(parts.items[1]));
		*url = arena_printf(job->arena, API "/repos/%s/%s/installation",
				    url_escape(job, owner), url_escape(job, parts.items[1]));
	}
	FOR_EACH_STRING (permission, &permissions) {
		struct strings parts = strings_split(job->arena, permission, ":");
		if (parts.count != 2)
			return fail(err, EINVAL,
				    "expected permission=NAME:LEVEL, as contents:read");
		json_object_set_new(json_object_get(limits, "permissions"), parts.items[0],
				    json_text(parts.items[1]));
	}
	return 0;
}

static int mint(struct job *job, struct error *err)
{
	json_auto_t *limits = json_pack("{s:[], s:{}}", "repositories", "permissions");
	struct call lookup = {.method = "GET"};

	TRY(read_limits(job, limits, &lookup.url, err));
	TRY(make_assertion(job, &lookup.bearer, err));
	if (https_call(job, &lookup, err) < 0)
		return fail_within(err, "cannot find the App's installation");
	json_int_t id = json_integer_value(json_object_get(lookup.reply, "id"));
	struct call call = {
		.method = "POST",
		.url = arena_printf(job->arena, API "/app/installations/%lld/access_tokens", id),
		.bearer = lookup.bearer,
		.json = json_incref(limits),
	};
	TRY(https_call(job, &call, err));
	json_object_set_new(job->answer, "lifetime", json_integer(HOUR));
	return job_give_key(job, json_text_at(call.reply, "token"), NULL, err);
}

static int release(struct job *job, struct error *err)
{
	struct call call = {
		.method = "DELETE", .url = API "/installation/token", .bearer = job->value};
	int result = https_call(job, &call, err);

	return call.status == 401 ? 0 : result;
}

/* The endpoint accepts anything, so a token that it would pass over is refused here. */
static int revoke_token(struct job *job, struct error *err)
{
	static const char *const revocable[] = {"ghp_", "github_pat_", "gho_", "ghu_", "ghr_"};
	struct call call = {.method = "POST", .url = API "/credentials/revoke"};

	if (starts_with(job->value, "ghs_"))
		return release(job, err);
	for (size_t i = 0; i < COUNT_OF(revocable); i++)
		if (starts_with(job->value, revocable[i])) {
			call.json = json_pack("{s:[s]}", "credentials", job->value);
			return https_call(job, &call, err);
		}
	return fail(err, ENOTSUP, "GitHub's API does not revoke this kind of token");
}

const struct issuer github_issuer = {
	.name = "GitHub",
	.revoke = revoke_token,
	.minted_params = {.required = "app repository permission"},
	.mint = mint,
	.release = release,
};
