/* An AWS key is a pair, and is stored as one value: "ID:SECRET", or "ID:SECRET:SESSION_TOKEN". */
#pragma once

#include "base/secret.h"

#define AWS_ID_VARIABLE "AWS_ACCESS_KEY_ID"
#define AWS_SECRET_VARIABLE "AWS_SECRET_ACCESS_KEY"
#define AWS_TOKEN_VARIABLE "AWS_SESSION_TOKEN"

/* token may be NULL. */
const char *aws_value_join(struct arena *arena, const char *id, const char *secret,
			   const char *token);

/*
 * Also takes AWS's JSON, one profile of a credentials file, the console's CSV file, and a secret
 * key alone, whose id then comes from the environment or a prompt.
 */
int aws_value_complete(struct secret **value, struct error *err);
