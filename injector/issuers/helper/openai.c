/* Project keys. A handle is the key as it is listed, with its "project" added. */
#include "injector/issuers/helper/https.h"

#define API "https://api.openai.com/v1"

static const char *project_url(struct job *job, const json_t *handle, const char *rest)
{
	return arena_printf(job->arena, API "/organization/projects/%s/%s",
			    url_escape(job, json_text_at(handle, "project")), rest);
}

static int list(struct job *job, const char *url, json_t *items, struct error *err)
{
	const struct call call = {.method = "GET", .url = url, .bearer = job->admin};
	return https_list(job, &call, "after", items, err);
}

static int list_keys(struct job *job, const char *project, json_t *keys, struct error *err)
{
	json_auto_t *place = json_pack("{s:s?}", "project", project);
	size_t first = json_array_size(keys);

	TRY(list(job, project_url(job, place, "api_keys?limit=100&owner_project_access=any"), keys,
		 err));
	for (size_t i = first; i < json_array_size(keys); i++)
		json_object_update(json_array_get(keys, i), place);
	return 0;
}

static int find(struct job *job, struct error *err)
{
	json_auto_t *projects = json_array(), *keys = json_array();
	const char *named = job_param(job, "project", NULL);
	json_t *project = NULL, *key = NULL;
	size_t index = 0;

	if (named)
		TRY(list_keys(job, named, keys, err));
	else
		TRY(list(job, API "/organization/projects?limit=100", projects, err));
	json_array_foreach (projects, index, project)
		TRY(list_keys(job, json_text_at(project, "id"), keys, err));
	TRY(job_pick_by_hint(job, keys, "redacted_value", &key, err));
	return json_object_set(job->answer, "handle", key);
}

/* The list does not show a key's scopes, and a key without any has them all. */
static bool is_restricted(struct job *job)
{
	return !equal(job_param(job, "scope", "all"), "all");
}

static json_t *successor_of(struct job *job)
{
	const json_t *limit = json_object_get(job->handle, "spend_limit");
	json_int_t expires = json_integer_value(json_object_get(job->handle, "expires_at"));
	json_int_t created = json_integer_value(json_object_get(job->handle, "created_at"));
	struct strings scopes = job_params(job, "scope");
	json_t *fields = json_pack("{s:s}", "name", job->label);

	if (is_restricted(job))
		json_object_set_new(fields, "scopes", json_strings(&scopes));
	if (expires > created)
		json_object_set_new(fields, "expires_in_seconds", json_integer(expires - created));
	if (json_is_object(limit))
		json_object_set_new(fields, "spend_limit",
				    json_pack("{s:s, s:s, s:O?}", "currency", "USD", "interval",
					      "month", "threshold_amount",
					      json_object_get(limit, "threshold_amount")));
	return fields;
}

static const char *service_account(const struct job *job)
{
	const json_t *owner = json_object_get(job->handle, "owner");
	return json_text_at(json_object_get(owner, "service_account"), "id");
}

static int prepare(struct job *job, struct error *err)
{
	if (!service_account(job))
		return fail(err, ENOTSUP, "OpenAI's API makes keys only for service accounts");
	return 0;
}

static int create(struct job *job, struct error *err)
{
	const char *account = service_account(job);
	const char *path =
		arena_printf(job->arena, "service_accounts/%s/api_keys", url_escape(job, account));
	struct call call = {.method = "POST",
			    .url = project_url(job, job->handle, path),
			    .bearer = job->admin,
			    .json = successor_of(job)};
	TRY(https_call(job, &call, err));
	json_t *handle = json_pack("{s:O?, s:O?}", "id", json_object_get(call.reply, "id"),
				   "project", json_object_get(job->handle, "project"));
	return job_give_key(job, json_text_at(call.reply, "value"), handle, err);
}

static int check(struct job *job, struct error *err)
{
	struct call call = {.method = "GET", .url = API "/models", .bearer = job->value};
	int result = https_call(job, &call, err);

	/* The key is known, but may not list models. */
	return call.status == 403 && is_restricted(job) ? 0 : result;
}

static int revoke_key(struct job *job, struct error *err)
{
	const char *path = arena_printf(job->arena, "api_keys/%s",
					url_escape(job, json_text_at(job->handle, "id")));
	struct call call = {.method = "DELETE",
			    .url = project_url(job, job->handle, path),
			    .bearer = job->admin};

	return unless_gone(https_call(job, &call, err));
}

static int discard(struct job *job, struct error *err)
{
	json_auto_t *keys = json_array();

	TRY(list_keys(job, json_text_at(job->handle, "project"), keys, err));
	return job_revoke_labelled(job, keys, revoke_key, err);
}

const struct issuer openai_issuer = {
	.name = "OpenAI",
	.stored_params = {.required = "scope", .optional = "project wait"},
	.find = find,
	.prepare = prepare,
	.create = create,
	.check = check,
	.revoke = revoke_key,
	.discard = discard,
};
