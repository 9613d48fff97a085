/*
 * The caller's input, when it is no terminal, on its way into the task's pipe. What the command
 * does not read stays where it was, for the caller's next reader.
 */
#pragma once

#include <event2/event.h>
#include <sys/types.h>

/* Set the first two and zero the rest. Unused while pipe is -1. */
struct input {
	int source;
	int pipe; /* our end */

	mode_t type;
	size_t lent; /* in the pipe, and not yet taken from the source */
	size_t total;
	struct event *readable;
	struct event *drained;
};

void input_start(struct input *input, struct event_base *events);
/* Takes from the source what the command has read, and closes the pipe. */
void input_cleanup(struct input *input);
