/* Calls to a provider: over verified TLS only, with no redirects, patient with rate limits. */
#pragma once

#include "injector/issuers/helper/issuer.h"
#include "keystore/terms/aws_key.h"

struct call {
	const char *method;
	const char *url;
	const char *bearer;     /* optional, as are the rest */
	struct strings headers; /* "Name: value" */
	json_t *json;           /* a body, which the call takes over */
	const char *form;       /* or a body that is form-encoded */
	const char *aws_scope;  /* "REGION:SERVICE", to sign it with this key */
	struct aws_key aws_key;

	int status; /* of the reply, as are these two */
	const char *text;
	json_t *reply; /* NULL unless it is JSON */
};

/* Unless the status is 2xx it fails: with EACCES for 401 and 403, with ENOENT for 404. */
int https_call(struct job *job, struct call *call, struct error *err);

/*
 * Appends to items the "data" of every page. The call's URL ends in a query; cursor is the
 * parameter that takes the last id seen.
 */
int https_list(struct job *job, const struct call *call, const char *cursor, json_t *items,
	       struct error *err);

/* Percent-encodes a path's segment or a parameter. NULL reads as "". */
const char *url_escape(struct job *job, const char *text);
/* Adds nothing if value is NULL. */
void form_add(struct job *job, const char **form, const char *name, const char *value);
/* The text of the first such element in *xml, which then points past it; or NULL. */
const char *xml_take(struct job *job, const char **xml, const char *element);

void pause_for(int64_t duration);
