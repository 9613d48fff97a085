/* AWS Signature Version 4, in the Authorization header. Pure. */
#pragma once

#include "injector/broker/parse/http.h"
#include "keystore/terms/aws_key.h"

#define SIGV4_ALGORITHM "AWS4-HMAC-SHA256"

struct sigv4_request {
	const char *method;
	const char *path;             /* as it is sent */
	bool exact_path;              /* as at S3: neither normalised nor encoded again */
	const char *query;            /* as it is sent; may be empty */
	const struct header *headers; /* those to sign, with Host and X-Amz-Date */
	size_t header_count;
	const char *payload_hash; /* or the name of an unsigned mode */
	const char *time;         /* 20150830T123600Z */
	const char *region;
	const char *service;
};

/* SHA-256, in hexadecimal. */
const char *sigv4_hash(const void *bytes, size_t len, struct arena *arena);

/* The value of the Authorization header. */
const char *sigv4_authorization(const struct sigv4_request *request, const struct aws_key *key,
				struct arena *arena);

struct parameter {
	const char *text; /* as it came */
	char *name;       /* these two are decoded */
	char *value;
	size_t name_len, value_len;
};

/* Takes the next parameter of a query or form, which it cuts up; false at its end. */
bool parameter_next(char **query, struct arena *arena, struct parameter *out);
