/* Carries one stream of the task's output to the caller: limited, filtered and masked. */
#pragma once

#include "injector/redact/masker.h"
#include "injector/redact/relay/terminal.h"

struct output_options {
	int source;                /* a pipe or the terminal's output; the output owns it */
	struct port *sink;         /* outlives the output */
	struct terminal *terminal; /* the task's, or NULL */
	bool from_terminal;
	struct masker *masker; /* or NULL */
	void *context;
	/* Says how many of so many more bytes may pass. */
	size_t (*allow)(void *context, size_t len);
};

struct output;

struct output *output_new(struct event_base *events, const struct output_options *options);
void output_free(struct output *output);

void output_start(struct output *output);

/*
 * Delivers what the task has written so far and, with `last`, ends the stream. Returns false if
 * the sink is full; call it again when there is room.
 */
bool output_drain(struct output *output, bool last);

/* Those made on the way to a file or pipe. */
size_t output_unseen_replacements(const struct output *output);
/* The errno with which the sink failed, or 0. */
int output_failure(const struct output *output);
