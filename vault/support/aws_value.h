/* Taking an AWS key in the forms in which people have it. */
#pragma once

#include "base/secret.h"

#define AWS_ID_VARIABLE "AWS_ACCESS_KEY_ID"
#define AWS_SECRET_VARIABLE "AWS_SECRET_ACCESS_KEY"
#define AWS_TOKEN_VARIABLE "AWS_SESSION_TOKEN"

/*
 * Also takes AWS's JSON, one profile of a credentials file, the console's CSV file, and a secret
 * key alone, whose id then comes from the environment or a prompt.
 */
int aws_value_complete(struct secret **value, struct error *err);
