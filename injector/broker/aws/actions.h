/* Refuses actions that make or reveal credentials, unless an --allow names them. */
#pragma once

#include "injector/broker/rules/request.h"

/* What a request's own signature says of it. */
struct aws_claim {
	const struct credential *key;
	const char *region;
	const char *service;
	const char *payload_hash; /* NULL until the body has been hashed */
	bool sends_payload_hash;
};

/* For a request whose `aws` is set. */
int aws_check_head(struct request *request, struct objection *objection);
int aws_check_body(struct request *request, const struct buffer *body, struct objection *objection);
