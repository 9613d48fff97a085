/* Finds the task's tokens where credentials travel, and puts the real keys there. */
#pragma once

#include "injector/broker/rules/request.h"

/* Fills the request's placements. Refuses somebody else's credential, and a misplaced token. */
int keys_find(struct request *request, struct objection *objection);

void keys_put_header(const struct request *request, const struct header *header,
		     struct buffer *out);
/* With its "?", if there is a query. */
void keys_put_query(const struct request *request, struct buffer *out);
