/*
 * Stands between the caller's standard streams and the task's: fresh pipes or a new terminal,
 * masked output, and the signals and job control that make the wrapper invisible.
 */
#pragma once

#include <event2/event.h>

#include "base/options.h"
#include "injector/redact/masker.h"

/* A sub-task has two relays in a row, and the signals between them travel by other means. */
enum relay_role {
	RELAY_ALONE,
	RELAY_INNER, /* in the parent's sandbox; its task descriptors go to the outer one */
	RELAY_OUTER, /* distrusts the caller's descriptors, and leaves signals alone */
};

struct relay_options {
	enum relay_role role;
	int caller[3];            /* input, output and errors; they stay the caller's */
	struct masker *masker;    /* NULL to leave output as it is */
	struct amount max_output; /* of both streams together */
	bool quiet;               /* no notice that masking changed a file or pipe */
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
 * Closes our copies of the task's descriptors, and relays from the event loop. A reader that
 * stalls never blocks that loop. Blocks the signals that it passes on, as other threads must too.
 */
int relay_start(struct relay *relay, struct error *err);

/* The command was stopped: gives the terminal back, stops this process too, and later resumes. */
void relay_suspend(struct relay *relay);

/* For an outer relay, when the inner one passes on SIGWINCH. */
void relay_resize(struct relay *relay);

/*
 * After the task has ended: delivers the rest of its output, and gives the terminal back. Returns
 * false, having told the user, if output was lost for another reason than a reader that left.
 */
bool relay_finish(struct relay *relay);

/*
 * Call it last. A shell leaves a loop or script at Ctrl-C only if its command died of SIGINT, so
 * if the task's status says that it did, and a shell may be watching, this process does too.
 */
void relay_die_if_interrupted(int status);

/* Gives the terminal back too. */
void relay_free(struct relay *relay);
DEFINE_CLEANUP(relay)
