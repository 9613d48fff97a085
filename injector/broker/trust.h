/* The files and variables through which a task's clients trust the broker. */
#pragma once

#include "injector/broker/broker.h"

/* With relays, the roots that the caller trusts are included, as those hosts show their own. */
int trust_plan(const struct secret *authority, bool relays, struct arena *arena,
	       struct broker_network *network, struct error *err);
