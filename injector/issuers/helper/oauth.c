/*
 * OAuth 2 access tokens. The administrative secret is a JSON object with "client_id", and with
 * "client_secret", "refresh_token" or both.
 */
#include <sodium.h>

#include "base/units.h"
#include "injector/issuers/helper/https.h"

static int read_client(struct job *job, json_t **out, struct error *err)
{
	if (json_parse(job->admin, strlen(job->admin), out, err) < 0 ||
	    json_array_append_new(job->kept, *out) < 0 || !json_text_at(*out, "client_id"))
		return fail(err, EINVAL,
			    "the administrative key must be JSON with client_id, and client_secret "
			    "or refresh_token");
	return 0;
}

static int post(struct job *job, const json_t *client, struct call *call, struct error *err)
{
	const char *id = json_text_at(client, "client_id");
	const char *secret = json_text_at(client, "client_secret");

	call->method = "POST";
	if (!secret || equal(job_param(job, "client-auth", "basic"), "body")) {
		form_add(job, &call->form, "client_id", id);
		form_add(job, &call->form, "client_secret", secret);
		return https_call(job, call, err);
	}
	const char *pair =
		arena_printf(job->arena, "%s:%s", url_escape(job, id), url_escape(job, secret));
	size_t size = sodium_base64_encoded_len(strlen(pair), sodium_base64_VARIANT_ORIGINAL);
	const char *encoded =
		sodium_bin2base64(arena_alloc(job->arena, size, 1), size, (const void *)pair,
				  strlen(pair), sodium_base64_VARIANT_ORIGINAL);
	strings_add(job->arena, &call->headers,
		    arena_printf(job->arena, "Authorization: Basic %s", encoded));
	return https_call(job, call, err);
}

static void pass_on_refresh_token(struct job *job, json_t *client, const json_t *reply)
{
	const char *next = json_text_at(reply, "refresh_token");
	AUTO(buffer) text = {0};

	if (!next || !*next || member_is(client, "refresh_token", next))
		return;
	json_object_set_new(client, "refresh_token", json_string(next));
	json_append(&text, client);
	json_object_set_new(job->answer, "admin", json_string(buffer_text(&text)));
}

/* Some servers send the number as text, and some send none. */
static int64_t lifetime_of(const json_t *reply)
{
	const json_t *given = json_object_get(reply, "expires_in");
	double seconds = json_is_string(given) ? strtod(json_string_value(given), NULL)
					       : json_number_value(given);

	return seconds >= 1 && seconds < INT32_MAX ? (int64_t)seconds * SECOND : HOUR;
}

static int mint(struct job *job, struct error *err)
{
	struct call call = {.url = job_param(job, "token-url", "")};
	struct strings scopes = job_params(job, "scope");
	json_t *client = NULL;

	TRY(read_client(job, &client, err));
	const char *refresh = json_text_at(client, "refresh_token");
	form_add(job, &call.form, "grant_type", refresh ? "refresh_token" : "client_credentials");
	form_add(job, &call.form, "refresh_token", refresh);
	form_add(job, &call.form, "scope",
		 scopes.count ? strings_join(job->arena, &scopes, " ") : NULL);
	int result = post(job, client, &call, err);
	if (member_is(call.reply, "error", "invalid_grant"))
		return fail(
			err, EACCES,
			"the grant has ended (invalid_grant); sign in again, and `vault rotate` "
			"the administrative key");
	TRY(result);
	if (refresh)
		pass_on_refresh_token(job, client, call.reply);
	json_object_set_new(job->answer, "lifetime", json_integer(lifetime_of(call.reply)));
	return job_give_key(job, json_text_at(call.reply, "access_token"), NULL, err);
}

static int release(struct job *job, struct error *err)
{
	struct call call = {.url = job_param(job, "revoke-url", NULL)};
	json_t *client = NULL;

	if (!call.url)
		return fail(err, ENOTSUP, "no revoke-url is set");
	TRY(read_client(job, &client, err));
	form_add(job, &call.form, "token", job->value);
	form_add(job, &call.form, "token_type_hint", "access_token");
	return post(job, client, &call, err);
}

const struct issuer oauth_issuer = {
	.name = "OAuth",
	.minted_params = {.required = "token-url", .optional = "scope revoke-url client-auth"},
	.mint = mint,
	.release = release,
};
