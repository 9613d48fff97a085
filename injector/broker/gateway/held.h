/* Requests whose whole body must be seen before any of it leaves. */
#pragma once

#include "injector/broker/gateway/client.h"

bool held_is_needed(const struct request *request);

/* Each of these fails with an objection in the client's exchange. */
int held_check_size(struct client *client);
/* Decodes and masks a prompt, and finds what it can cost. */
int held_prepare(struct client *client);
