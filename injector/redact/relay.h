/*
 * Stands between the caller's standard streams and the task's: fresh pipes or a new terminal,
 * masked output, and the signals and job control that make the wrapper invisible.
 */
#pragma once

#include <event2/event.h>

#include "base/options.h"
#include "injector/redact/masker.h"

struct relay_options {
	int caller[3];            /* input, output and errors; they stay the caller's */
	struct masker *masker;    /* NULL to leave output as it is */
	struct amount max_output; /* of both streams together */
	bool quiet;               /* say nothing about having masked */
	bool task_is_remote;      /* another relay follows, which must be told of a new size */
	void *context;
	/* Passes a signal on: to the command, or to its whole foreground job. */
	void (*signal)(void *context, int number, bool whole_job);
	/* Called once. Output past the limit is dropped. */
	void (*output_exceeded)(void *context);
};

struct relay;

/* Changes nothing for the caller until relay_start(). */
int relay_open(struct event_base *events, const struct relay_options *options, struct relay **out,
	       struct error *err);

/* The task's three descriptors. Those that are terminals are one and the same terminal. */
const int *relay_task_fds(const struct relay *relay);

/*
 * Closes our copies of the task's descriptors, takes over the caller's terminal and signals, and
 * relays from the event loop. A reader that stalls never blocks that loop.
 */
int relay_start(struct relay *relay, struct error *err);

/* The command was stopped: gives the terminal back, stops this process too, and later resumes. */
void relay_suspend(struct relay *relay);

/*
 * After the task has ended: delivers the rest of its output, and gives the terminal back, without
 * the modes that a killed task left on.
 */
void relay_finish(struct relay *relay, bool was_killed);

/* Gives the terminal back too. */
void relay_free(struct relay *relay);
DEFINE_CLEANUP(relay)
