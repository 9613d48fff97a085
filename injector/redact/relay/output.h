/* One stream from the task to the caller, masked on the way. */
#pragma once

#include "injector/redact/relay.h"
#include "injector/redact/relay/controls.h"

/* What a task's streams may still write together. */
struct allowance {
	const struct relay_options *options;
	int64_t left; /* -1 once the limit was passed */
};

/* Set the first four and zero the rest. Unused while source is -1. */
struct output {
	int source; /* ours, and non-blocking */
	int target;
	bool to_terminal;
	struct allowance *allowance;

	struct mask_stream *mask;
	struct controls controls;
	struct buffer chunk;
	struct buffer pending;
	size_t written;
	struct event *readable;
	struct event *writable;
};

void output_start(struct output *output, struct event_base *events);

/* Delivers all that the task has written so far, however long the reader takes. */
void output_flush(struct output *output);
/* The same, and then what the masker held back. Returns how many secrets were masked. */
size_t output_finish(struct output *output);

void output_cleanup(struct output *output);
