/* A reply on its way back: decoded, metered, searched for keys and framed anew. */
#pragma once

#include "injector/broker/gateway/client.h"

enum reply_progress { REPLY_WAITING, REPLY_MOVED, REPLY_ENDED };

/*
 * Moves one bounded piece from the upstream to the client's output. Returns an enum
 * reply_progress, or fails with an objection in the exchange.
 */
int reply_receive(struct client *client);
