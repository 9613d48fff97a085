/* Feeds the task's standard input, a fresh pipe, and leaves the caller what the task did not read.
 */
#pragma once

#include <event2/event.h>

#include "injector/redact/relay/port.h"

struct input;

/* The caller owns *task_fd. The port outlives the input. */
int input_open(struct event_base *events, struct port *source, int *task_fd, struct input **out,
	       struct error *err);
void input_start(struct input *input);

/* Settles with the source, so the task should have ended. */
void input_free(struct input *input);
