/*
 * A new terminal for the task, and the keys that the user types into it.
 *
 * The caller's terminal is *taken* (raw, so that the new one does all the work) when the task has
 * it to itself. In a pipeline it is left as it is, and passes whole lines on, until the task asks
 * for single keys or hides its echo. A background job reads nothing.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <termios.h>

#include "base/buffer.h"

/* Set the first four, with master -1, and zero the rest. */
struct terminal {
	int outer;
	int master;
	bool is_input;  /* it is the task's standard input */
	bool is_output; /* and its standard output */

	bool taken;
	struct termios saved;
	struct buffer typed;
	struct event *keys;
	struct event *room;
	struct event *tick;
};

/* Returns the task's end. */
int terminal_open(struct terminal *terminal, struct error *err);
void terminal_start(struct terminal *terminal, struct event_base *events);

/* Takes or leaves the caller's terminal, as the job and the task's settings now require. */
void terminal_review(struct terminal *terminal);
void terminal_resize(const struct terminal *terminal);
void terminal_give_back(struct terminal *terminal);
void terminal_cleanup(struct terminal *terminal);
