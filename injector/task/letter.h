/*
 * What a task, its supervisor and a sub-task's supervisor say to each other. A letter's fields
 * travel in a sealed memfd, so it can hold a whole command line and reading it never blocks.
 */
#pragma once

#include "base/channel.h"
#include "base/wire.h"
#include "injector/task/task.h"

enum { LETTER_MAX = 8 << 20 };

enum letter_kind {
	/* From a task. */
	LETTER_RUN,       /* an order; with the three streams */
	LETTER_SIGNAL,    /* number, whole_job */
	LETTER_BUDGET,    /* nothing */
	LETTER_FORBIDDEN, /* the name of a command that only the owner may run */
	/* To a task. */
	LETTER_STOPPED, /* nothing */
	LETTER_REPORT,  /* JSON text */
	/* To a sub-task's supervisor, before the order. */
	LETTER_DELEGATION,
};

/* Starts as {0}. */
struct letter {
	enum letter_kind kind;
	struct buffer fields;
	struct descriptors descriptors;
};

void letter_cleanup(struct letter *letter);
int letter_send(int channel, const struct letter *letter, struct error *err);
/* Trusts nothing in it. Fails with EPIPE once the peer is gone. */
int letter_receive(int channel, struct letter *letter, struct error *err);

static inline struct wire letter_fields(const struct letter *letter)
{
	return wire_of(letter->fields.bytes, letter->fields.len);
}

int letter_send_report(int channel, const json_t *report, struct error *err);
int letter_take_report(const struct letter *letter, json_t **out, struct error *err);

void wire_put_policy(struct buffer *out, const struct policy *policy);
int wire_policy(struct wire *in, struct arena *arena, struct policy *out, struct error *err);

/* A request for a sub-task, and the directory that it was made in. */
void order_write(struct buffer *out, const struct task_request *request, const char *directory);
/* The request's streams are the letter's descriptors. */
int order_read(const struct letter *letter, struct arena *arena, struct task_request *request,
	       const char **directory, struct error *err);
