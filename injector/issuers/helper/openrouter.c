/* A handle is the key as it is listed. */
#include "base/units.h"
#include "injector/issuers/helper/https.h"

#define API "https://openrouter.ai/api/v1"
#define MINTED_LIFETIME DAY

static int list_keys(struct job *job, json_t *keys, struct error *err)
{
	for (;;) {
		const char *query = arena_printf(job->arena, "include_disabled=true&offset=%zu",
						 json_array_size(keys));
		form_add(job, &query, "workspace_id", job_param(job, "workspace", NULL));
		struct call call = {.method = "GET",
				    .url = arena_printf(job->arena, API "/keys?%s", query),
				    .bearer = job->admin};
		TRY(https_call(job, &call, err));
		json_t *page = json_object_get(call.reply, "data");
		if (json_array_extend(keys, page) < 0)
			return fail(err, EPROTO, "openrouter.ai sent no list");
		if (json_array_size(page) == 0)
			return 0;
	}
}

static int find(struct job *job, struct error *err)
{
	json_auto_t *keys = json_array();
	json_t *key = NULL;

	TRY(list_keys(job, keys, err));
	TRY(job_pick_by_hint(job, keys, "label", &key, err));
	return json_object_set(job->answer, "handle", key);
}

static int make_key(struct job *job, json_t *fields, struct error *err)
{
	struct call call = {
		.method = "POST", .url = API "/keys", .bearer = job->admin, .json = fields};
	const char *workspace = job_param(job, "workspace", NULL);

	json_object_set_new(fields, "name", json_string(job->label));
	if (workspace)
		json_object_set_new(fields, "workspace_id", json_text(workspace));
	TRY(https_call(job, &call, err));
	return job_give_key(job, json_text_at(call.reply, "key"),
			    json_incref(json_object_get(call.reply, "data")), err);
}

static int create(struct job *job, struct error *err)
{
	static const char *const inherited[] = {"limit_reset", "include_byok_in_limit",
						"expires_at"};
	/* A limit that never resets is a budget, which rotating must not refill. */
	const char *limit = json_text_at(job->handle, "limit_reset") ? "limit" : "limit_remaining";
	json_t *fields = json_pack("{s:O?}", "limit", json_object_get(job->handle, limit));

	for (size_t i = 0; i < COUNT_OF(inherited); i++)
		if (json_object_get(job->handle, inherited[i]))
			json_object_set(fields, inherited[i],
					json_object_get(job->handle, inherited[i]));
	return make_key(job, fields, err);
}

static int mint(struct job *job, struct error *err)
{
	json_object_set_new(job->answer, "lifetime", json_integer(MINTED_LIFETIME));
	return make_key(job,
			json_pack("{s:o, s:b, s:s}", "limit", json_dollars(job->cap),
				  "include_byok_in_limit", true, "expires_at",
				  format_time(clock_now() + MINTED_LIFETIME).text),
			err);
}

static int check(struct job *job, struct error *err)
{
	struct call call = {.method = "GET", .url = API "/key", .bearer = job->value};
	return https_call(job, &call, err);
}

static int revoke_key(struct job *job, struct error *err)
{
	const char *hash = url_escape(job, json_text_at(job->handle, "hash"));
	struct call call = {.method = "DELETE",
			    .url = arena_printf(job->arena, API "/keys/%s", hash),
			    .bearer = job->admin};

	return unless_gone(https_call(job, &call, err));
}

static int discard(struct job *job, struct error *err)
{
	json_auto_t *keys = json_array();

	TRY(list_keys(job, keys, err));
	return job_revoke_labelled(job, keys, revoke_key, err);
}

const struct issuer openrouter_issuer = {
	.name = "OpenRouter",
	.stored_params = {.optional = "workspace wait"},
	.find = find,
	.create = create,
	.check = check,
	.revoke = revoke_key,
	.discard = discard,
	.minted_params = {.optional = "workspace"},
	.mint = mint,
	.release = revoke_key,
};
