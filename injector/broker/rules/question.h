/* What the owner is shown of a request that waits for approval. */
#pragma once

#include "injector/broker/rules/request.h"
#include "injector/redact/masker.h"

/* The text lives in the request's arena. */
struct question question_about(struct request *request, const struct buffer *body,
			       struct masker *secrets);
