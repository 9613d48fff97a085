/* Carries connections from the host's loopback to servers inside. */
#pragma once

#include <event2/event.h>

#include "base/strings.h"

struct publisher;

/* Binds the ports at once, so that one in use stops the task before it starts. */
int publisher_open(const struct strings *ports, struct arena *arena, struct publisher **out,
		   struct error *err);

/* For each connection, pid 1 is asked over the channel to make the inner one. */
void publisher_start(struct publisher *publisher, struct event_base *events, int channel);

/* Takes pid 1's answer to the oldest such request: a socket, or -1. */
void publisher_connected(struct publisher *publisher, int inner);

/* Once the task has ended: passes on what its servers had already written. */
void publisher_drain(struct publisher *publisher, int64_t timeout);

void publisher_free(struct publisher *publisher);
