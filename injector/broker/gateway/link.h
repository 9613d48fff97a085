/* The broker's end of its line to the supervisor. If that line breaks, the process exits. */
#pragma once

#include "injector/broker/gateway/client.h"

/* Waits for the first frame. */
int link_receive_plan(struct gateway *gateway, struct error *err);
void link_start(struct gateway *gateway);

/* Reports made in one turn of the loop go together, and so share a commit. */
void link_report(struct gateway *gateway, const struct report *report);
void link_flush(struct gateway *gateway);

/* The client is woken with the supervisor's order. */
void link_ask(struct client *client, struct report report);

/* Goes at once, so that it is on record even if the task ends on hearing of it. */
void link_refusal(struct gateway *gateway, struct request_summary request, const char *reason);

/* Once the task has ended: tells the supervisor when no relay has more to deliver. */
void link_tell_if_delivered(struct gateway *gateway);
