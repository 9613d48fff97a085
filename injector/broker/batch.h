/* Checks the broker's reports against its plan, and hands them to the handlers in one batch. */
#pragma once

#include "base/wire.h"
#include "injector/broker/broker.h"

/* What the supervisor remembers between batches. */
struct batch_state {
	const struct broker_plan *plan;
	struct broker_handlers handlers;
	int64_t *versions;        /* of each credential, as the process has it */
	size_t open_reservations; /* admitted and not yet settled */
	size_t open_deliveries;   /* ordered and not yet reported */
	bool task_ended;          /* only relays are admitted; other questions go unanswered */
};

/*
 * Consumes the whole frames in *reports, and appends what the process must be told to orders.
 * Fails if the process broke the protocol or reported its own failure.
 */
int batch_handle(struct batch_state *state, struct wire *reports, struct buffer *orders,
		 struct error *err);
