/*
 * What the broker process and the supervisor say to each other, as length-prefixed frames on a
 * stream socket. Reports come from the process, and are not trusted; orders go to it. Pure.
 */
#pragma once

#include "base/wire.h"
#include "injector/broker/broker.h"

#define BROKER_PROGRAM "vault-broker"
/* As the first argument, before an agent's name: print a new authority, in PEM. */
#define MAKE_AUTHORITY "make-authority"

#define RESOLVER_FILE "/etc/resolv.conf"

/* The process's descriptors: the socket, then the listeners in the network's order. */
enum { BROKER_SOCKET_FD = 3, BROKER_NAMES_FD, BROKER_FIRST_DOOR_FD };

enum { REPORT_MAX = 32 * 1024, REPORT_TEXT_MAX = 4096 };

/* Takes the next whole frame from *stream. False, with *stream unchanged, if there is none yet. */
bool frame_next(struct wire *stream, struct wire *frame);

enum report_type {
	REPORT_ADMIT,
	REPORT_SETTLE,
	REPORT_REFUSAL,
	REPORT_ASK,
	REPORT_DELIVERED,
	REPORT_FAILURE,
};

struct report {
	enum report_type type;
	int64_t id; /* comes back with a decision or an answer */
	union {
		struct admission admission;
		struct settlement settlement;
		struct refusal refusal;
		struct question question;
		const char *failure;
	};
};

/* Text is cut to REPORT_TEXT_MAX bytes. */
void report_put(struct buffer *out, const struct report *report);
/* False unless every field is in range. Text points into the frame. */
bool report_take(struct wire frame, struct report *out);

/* ORDER_DELIVER says that the task has ended. REPORT_DELIVERED answers it. */
enum order_type { ORDER_DECISION, ORDER_ANSWER, ORDER_KEY, ORDER_DELIVER, ORDER_RESOLVER };

struct order {
	enum order_type type;
	int64_t id; /* of the report; for a key, the credential's index in the plan */
	struct decision decision;
	struct answer answer;
	const void *bytes; /* the key, or the new text of RESOLVER_FILE */
	size_t len;
};

void order_put(struct buffer *out, const struct order *order);
bool order_take(struct wire frame, struct order *out);

/* The first frame that the process gets. */
void plan_put(struct buffer *out, const struct broker_plan *plan);

/* A plan with all that it points to. Starts as {0}. */
struct received_plan {
	struct broker_plan plan;
	struct policy policy;
	struct credential *credentials;
	struct arena arena;
};

void received_plan_cleanup(struct received_plan *received);
int plan_take(struct wire frame, struct received_plan *out, struct error *err);
