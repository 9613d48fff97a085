/* Requests whose whole body must be seen before any of it leaves. */
#pragma once

#include "injector/broker/gateway/client.h"

bool held_is_needed(const struct request *request);

/* Frees the outgoing body, and counts only what is still held. */
void held_release(struct client *client);

/* Each of these fails with an objection in the client's exchange. */
int held_make_room(struct client *client);
int held_check_size(struct client *client);
/* Decodes and masks a prompt, and finds what it can cost. */
int held_prepare(struct client *client);
