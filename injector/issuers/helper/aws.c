/* IAM access keys, and role sessions from STS. A handle has a key's "id" and its "user". */
#include "base/units.h"
#include "injector/issuers/helper/https.h"

/* A key that was made later than this after a rotation began is somebody else's. */
#define CREATION_MARGIN (5 * MINUTE)

/* Without an administrative key, a key acts for itself. */
static const char *acting_key(const struct job *job)
{
	return *job->admin ? job->admin : job->current;
}

static int post(struct job *job, const char *service, const char *key_text, const char *form,
		struct call *call, struct error *err)
{
	bool is_iam = equal(service, "iam");
	const char *region = is_iam ? "us-east-1" : job_param(job, "region", "us-east-1");

	if (region[strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-")])
		return fail(err, EINVAL, "expected a region such as eu-west-1");
	form_add(job, &form, "Version", is_iam ? "2010-05-08" : "2011-06-15");
	*call = (struct call){
		.method = "POST",
		.url = is_iam ? "https://iam.amazonaws.com/"
			      : arena_printf(job->arena, "https://sts.%s.amazonaws.com/", region),
		.form = form,
		.aws_scope = arena_printf(job->arena, "%s:%s", region, service),
	};
	TRY(aws_key_parse(key_text, job->arena, &call->aws_key, err));
	return https_call(job, call, err);
}

static int manage_keys(struct job *job, const char *form, const char *id, struct call *call,
		       struct error *err)
{
	form_add(job, &form, "UserName", json_text_at(job->handle, "user"));
	form_add(job, &form, "AccessKeyId", id);
	return post(job, "iam", acting_key(job), form, call, err);
}

static const char *first(struct job *job, const char *xml, const char *element)
{
	return xml_take(job, &xml, element);
}

static int give_key(struct job *job, const char *xml, struct error *err)
{
	const struct aws_key key = {first(job, xml, "AccessKeyId"),
				    first(job, xml, "SecretAccessKey"),
				    first(job, xml, "SessionToken")};

	return job_give_key(job, key.id && key.secret ? aws_key_format(&key, job->arena) : NULL,
			    json_pack("{s:s?, s:O*}", "id", key.id, "user",
				      json_object_get(job->handle, "user")),
			    err);
}

static int find(struct job *job, struct error *err)
{
	const char *form = "Action=GetAccessKeyLastUsed", *user = NULL;
	struct aws_key key;
	struct call call = {.text = ""};

	TRY(aws_key_parse(job->value, job->arena, &key, err));
	if (key.token)
		return fail(err, EINVAL, "it is a session's key, which only expires");
	if (*job->admin) {
		form_add(job, &form, "AccessKeyId", key.id);
		TRY(post(job, "iam", job->admin, form, &call, err));
		/* Without a user, every later call would be about the administrator's own keys. */
		if (!(user = first(job, call.text, "UserName")))
			return fail(err, ENOENT, "AWS names no user for the key");
	}
	return json_object_set_new(job->answer, "handle",
				   json_pack("{s:s, s:s*}", "id", key.id, "user", user));
}

/* The user's key other than the handle's, of which there is at most one. *id is NULL if none. */
static int find_other_key(struct job *job, const char **id, const char **created, struct error *err)
{
	struct call call = {.text = ""};

	TRY(manage_keys(job, "Action=ListAccessKeys", NULL, &call, err));
	for (const char *member = call.text; (member = strstr(member, "<member>")); member++) {
		*id = first(job, member, "AccessKeyId");
		*created = first(job, member, "CreateDate");
		if (*id && *created && !member_is(job->handle, "id", *id))
			return 0;
	}
	*id = NULL;
	return 0;
}

static int create(struct job *job, struct error *err)
{
	struct call call = {.text = ""};

	TRY(manage_keys(job, "Action=CreateAccessKey", NULL, &call, err));
	return give_key(job, call.text, err);
}

/* A key has no name, so a rotation must start with no other for discard() to mistake. */
static int prepare(struct job *job, struct error *err)
{
	const char *id = NULL, *created = NULL;

	TRY(find_other_key(job, &id, &created, err));
	if (id)
		return fail(err, EEXIST, "its user has a second access key; delete that one first");
	return 0;
}

static int check(struct job *job, struct error *err)
{
	struct call call = {.text = ""};
	return post(job, "sts", job->value, "Action=GetCallerIdentity", &call, err);
}

static int delete_key(struct job *job, const char *id, struct error *err)
{
	struct aws_key actor;
	struct call call = {.text = ""};

	TRY(aws_key_parse(acting_key(job), job->arena, &actor, err));
	/* A key that had switched itself off could not delete itself. */
	if (!equal(actor.id, id))
		TRY(unless_gone(manage_keys(job, "Action=UpdateAccessKey&Status=Inactive", id,
					    &call, err)));
	return unless_gone(manage_keys(job, "Action=DeleteAccessKey", id, &call, err));
}

static int revoke_key(struct job *job, struct error *err)
{
	return delete_key(job, json_text_at(job->handle, "id") ?: "", err);
}

static int discard(struct job *job, struct error *err)
{
	const char *id = NULL, *created = NULL;

	/* No session can be found again, and none has to be: nobody holds it. */
	if (!job->handle)
		return 0;
	TRY(find_other_key(job, &id, &created, err));
	if (!id || strcmp(created, format_time(job->started + CREATION_MARGIN).text) > 0)
		return 0;
	return delete_key(job, id, err);
}

static int mint(struct job *job, struct error *err)
{
	struct strings policies = job_params(job, "policy-arn");
	const char *form = "Action=AssumeRole";
	int64_t lifetime = 0;
	struct call call = {.text = ""};

	if (parse_duration(job_param(job, "duration", "1h"), &lifetime, err) < 0)
		return fail_within(err, "--param duration");
	form_add(job, &form, "RoleArn", job_param(job, "role", ""));
	form_add(job, &form, "RoleSessionName", job->label);
	form_add(job, &form, "DurationSeconds",
		 arena_printf(job->arena, "%lld", (long long)(lifetime / SECOND)));
	form_add(job, &form, "Policy", job_param(job, "policy", NULL));
	form_add(job, &form, "ExternalId", job_param(job, "external-id", NULL));
	for (size_t i = 0; i < policies.count; i++)
		form_add(job, &form, arena_printf(job->arena, "PolicyArns.member.%zu.arn", i + 1),
			 policies.items[i]);
	TRY(post(job, "sts", job->admin, form, &call, err));
	json_object_set_new(job->answer, "lifetime", json_integer(lifetime));
	return give_key(job, call.text, err);
}

const struct issuer aws_issuer = {
	.name = "AWS",
	.stored_params = {.optional = "region wait"},
	.find = find,
	.prepare = prepare,
	.create = create,
	.check = check,
	.revoke = revoke_key,
	.discard = discard,
	.minted_params = {.required = "role",
			  .optional = "policy policy-arn duration region external-id"},
	.mint = mint,
};
