#include "injector/issuers/helper/issuer.h"

enum { HINT_ENDING_MIN = 3 };

struct strings job_params(const struct job *job, const char *name)
{
	struct strings values = {0};

	FOR_EACH_STRING (param, &job->params)
		if (starts_with(param, name) && param[strlen(name)] == '=')
			strings_add(job->arena, &values, param + strlen(name) + 1);
	return values;
}

const char *job_param(const struct job *job, const char *name, const char *fallback)
{
	struct strings values = job_params(job, name);
	return values.count ? values.items[values.count - 1] : fallback;
}

int job_give_key(struct job *job, const char *value, json_t *handle, struct error *err)
{
	if (handle)
		json_object_set_new(job->answer, "handle", handle);
	if (!value || !*value)
		return fail(err, EPROTO, "the provider's reply holds no key; try again");
	json_object_set_new(job->answer, "value", json_string(value));
	return 0;
}

static bool hint_fits(const char *hint, const char *value)
{
	size_t beginning = strcspn(hint, ".*");
	const char *ending = hint + beginning + strspn(hint + beginning, ".*");

	return strlen(ending) >= HINT_ENDING_MIN && strncmp(hint, value, beginning) == 0 &&
	       ends_with(value, ending);
}

int job_pick_by_hint(const struct job *job, const json_t *keys, const char *hint_member,
		     json_t **out, struct error *err)
{
	json_t *key = NULL, *found = NULL;
	size_t index = 0;

	json_array_foreach (keys, index, key) {
		const char *hint = json_text_at(key, hint_member);
		if (!hint || !hint_fits(hint, job->value))
			continue;
		if (found)
			return fail(
				err, ENOTUNIQ,
				"two of the provider's keys look like this one; use its console");
		found = key;
	}
	if (!found)
		return fail(err, ENOENT, "the administrative key's account has no such key");
	*out = found;
	return 0;
}

int job_revoke_labelled(struct job *job, const json_t *keys, step_function *revoke_key,
			struct error *err)
{
	struct job one = *job;
	size_t index = 0;

	json_array_foreach (keys, index, one.handle)
		if (member_is(one.handle, "name", job->label))
			TRY(revoke_key(&one, err));
	return 0;
}
