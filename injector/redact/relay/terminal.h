/*
 * The task's own terminal, and the keyboard side of the caller's.
 *
 * The caller's terminal stays as it is for as long as the task leaves its own alone: it edits
 * lines and sends signals as usual, typing ahead stays with the shell, and a pager further down
 * the pipeline keeps its keys. Once the task changes its modes, the caller's goes raw and every
 * key is passed on.
 */
#pragma once

#include <event2/event.h>

#include "base/buffer.h"
#include "injector/redact/relay/port.h"

struct terminal_options {
	struct port *caller; /* outlives the terminal */
	enum {
		KEYBOARD_NONE,
		KEYBOARD_ON_DEMAND, /* only for a task that is seen to wait for it */
		KEYBOARD_STDIN,     /* also when a line has lain there for a while */
		KEYBOARD_EAGER,     /* at once: another relay decides, or has decided */
	} keyboard;
	bool in_pipeline; /* another program writes to the terminal, and may read it */
};

struct terminal;

int terminal_open(struct event_base *events, const struct terminal_options *options,
		  struct terminal **out, struct error *err);
void terminal_free(struct terminal *terminal);

/* Each gives a new descriptor, or -1 with errno set. */
int terminal_task_fd(const struct terminal *terminal);
int terminal_output_fd(const struct terminal *terminal);

/* Starts passing keys on, or goes on after terminal_give_back(). */
void terminal_resume(struct terminal *terminal);
void terminal_resize(struct terminal *terminal);
/* Restores the caller's modes and stops reading. Returns whether it was raw. */
bool terminal_give_back(struct terminal *terminal);

/* Follows the task's modes, so call it before showing a prompt. Returns whether it is raw. */
bool terminal_follow(struct terminal *terminal);
/* The task asked the caller's terminal something. The answer must not be left for the shell. */
void terminal_expect_answer(struct terminal *terminal);

/* The latest keys, and whether any came since the last call that may be echoed next. */
const struct buffer *terminal_typed(const struct terminal *terminal);
bool terminal_take_keystroke(struct terminal *terminal);
