/* Its API can switch a key off, but not make one. A handle is the key as it is listed. */
#include "injector/issuers/helper/https.h"

#define KEYS "https://api.anthropic.com/v1/organizations/api_keys"

static struct call call_to(struct job *job, const char *method, const char *url)
{
	struct call call = {.method = method, .url = url};

	strings_add(job->arena, &call.headers, "anthropic-version: 2023-06-01");
	strings_add(job->arena, &call.headers,
		    arena_printf(job->arena, "x-api-key: %s", job->admin));
	return call;
}

static int find(struct job *job, struct error *err)
{
	struct call call = call_to(job, "GET", KEYS "?limit=100");
	json_auto_t *keys = json_array();
	json_t *key = NULL;

	TRY(https_list(job, &call, "after_id", keys, err));
	TRY(job_pick_by_hint(job, keys, "partial_key_hint", &key, err));
	return json_object_set(job->answer, "handle", key);
}

static int deactivate(struct job *job, struct error *err)
{
	const char *id = url_escape(job, json_text_at(job->handle, "id"));
	struct call call = call_to(job, "POST", arena_printf(job->arena, KEYS "/%s", id));

	call.json = json_pack("{s:s}", "status", "inactive");
	return https_call(job, &call, err);
}

const struct issuer anthropic_issuer = {.name = "Anthropic", .find = find, .revoke = deactivate};
