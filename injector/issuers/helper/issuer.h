/* What vault-issuer can ask of a provider. There is one short file for each. */
#pragma once

#include "base/json.h"

struct job {
	struct arena *arena;
	json_t *kept; /* holds the provider's replies until the job ends */
	struct strings params;
	const char *admin;   /* the administrative credential; "" if none is stored */
	const char *value;   /* the key that the step is about, if it is known */
	const char *current; /* the key that is in use, during a rotation */
	json_t *handle;      /* what the provider calls that key, if it is known */
	const char *label;   /* the name for a new key; no other has it */
	int64_t started;     /* when the label was chosen */
	int64_t cap;
	/* Takes "value", "handle", "lifetime", and "admin" if that credential was replaced. */
	json_t *answer;
};

/* It fails with EACCES where the provider rejects the credential. */
typedef int step_function(struct job *job, struct error *err);

/* Parameters' names, separated by spaces. */
struct issuer_params {
	const char *required;
	const char *optional;
};

/* A step is NULL where the provider has no such call. */
struct issuer {
	const char *name;
	struct issuer_params stored_params;
	step_function *find;    /* the handle of value; ENOENT if the provider has no such key */
	step_function *prepare; /* refuses a rotation that could not be carried through */
	step_function *create;  /* a key to succeed handle, with no more rights */
	step_function *check;   /* whether value works */
	step_function *revoke;  /* a key that is gone already counts as revoked */
	step_function *discard; /* revokes what was made for label, though no reply said so */
	struct issuer_params minted_params;
	step_function *mint;    /* a short-lived key for one task */
	step_function *release; /* revokes a minted key */
};

extern const struct issuer anthropic_issuer, aws_issuer, github_issuer, oauth_issuer, openai_issuer,
	openrouter_issuer;

struct strings job_params(const struct job *job, const char *name);
/* The last that was given, or else fallback. */
const char *job_param(const struct job *job, const char *name, const char *fallback);

/* Takes over handle, which may be NULL. Fails if the provider's reply had no value. */
int job_give_key(struct job *job, const char *value, json_t *handle, struct error *err);

/*
 * Picks the one of keys whose hint, such as "sk-ab...yz", fits the job's value. Two that fit are
 * refused: revoking somebody else's key cannot be undone.
 */
int job_pick_by_hint(const struct job *job, const json_t *keys, const char *hint_member,
		     json_t **out, struct error *err);

/* Takes the step with each of keys whose "name" is the job's label as the job's handle. */
int job_revoke_labelled(struct job *job, const json_t *keys, step_function *revoke_key,
			struct error *err);

static inline bool member_is(const json_t *object, const char *member, const char *text)
{
	return json_text_at(object, member) && equal(json_text_at(object, member), text);
}

static inline int unless_gone(int result)
{
	return result == -ENOENT ? 0 : result;
}
