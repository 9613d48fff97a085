/* An objection as an HTTP reply, in the form that the client will show. */
#pragma once

#include "injector/broker/parse/http.h"
#include "injector/broker/rules/objection.h"

/* head is NULL if the request could not be read that far. */
void refusal_put(struct buffer *out, const struct objection *objection, const struct site *site,
		 const struct http_head *head, bool closes);
