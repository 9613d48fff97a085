/* Gets a task's fetched and minted values, and renews them while it runs. */
#pragma once

#include "injector/task/accounts.h"

struct renewals;

/* Once the task is on record: puts each such value in place, and delivers it. */
int renewals_start(struct accounts *accounts, struct event_base *events, const struct strings *argv,
		   struct delivery *delivery, struct renewals **out, struct error *err);
void renewals_free(struct renewals *renewals);
DEFINE_CLEANUP(renewals)
