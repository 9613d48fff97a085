/*
 * AWS's secret key is never sent, so it cannot be swapped in. The task signs with its token as the
 * key's id and a dummy secret; that signature is dropped, and the request is signed afresh.
 */
#pragma once

#include "injector/broker/rules/request.h"

/* If the request is signed for AWS: checks it, removes the signature, and sets request->aws. */
int aws_claim_take(struct request *request, struct objection *objection);

/* Whether aws_take_body() must have the whole body. Uploads to S3 stream instead. */
bool aws_needs_body(const struct request *request);
int aws_take_body(struct request *request, const struct buffer *body, struct objection *objection);

/* Appends the headers that sign the request, if it is one for AWS. */
void aws_put_signature(const struct request *request, struct buffer *out);
