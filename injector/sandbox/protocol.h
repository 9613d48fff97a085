/* What the supervisor and the sandbox's pid 1 say to each other. */
#pragma once

#include "base/channel.h"
#include "base/wire.h"
#include "injector/sandbox/listener.h"

#define HELPER_NAME "vault-sandbox"
#define HELPER_INSIDE SANDBOX_RUN "/" HELPER_NAME
/* The helper's other two jobs, named by its argument. */
#define HELPER_HOLD "hold"
#define HELPER_MEND "mend"

enum { HELPER_CHANNEL = 3 };

/* Who a root caller's task is inside. Some agents refuse to run as uid 0. */
enum { ID_FOR_ROOT = 1000 };

/* "Document" is a sealed memfd of wire fields, which comes as the first descriptor. */
enum message_type {
	ORDER_BUILD,       /* document; three standard streams; a tree for each as_owner mount */
	ORDER_RUN,         /* document; the secrets' memfds */
	ORDER_SIGNAL,      /* value: the signal for the command */
	ORDER_SIGNAL_JOB,  /* value: the signal for the foreground job */
	ORDER_CONNECT,     /* value: a port inside */
	REPORT_READY,      /* the root directory; the listeners */
	REPORT_FAILED,     /* value: an errno; text: the message */
	REPORT_CANNOT_RUN, /* value: an errno */
	REPORT_STOPPED,    /* nothing */
	REPORT_EXITED,     /* value: the status, as a shell gives it */
	REPORT_CONNECTED,  /* the socket, or no descriptor if nothing listens */
};

struct message {
	int64_t type;
	int64_t value;
	const char *text;
	struct descriptors descriptors;
	struct buffer storage;
};

void message_cleanup(struct message *message);

/* Sends the type, value, text and descriptors, which stay the caller's. */
int message_send(int channel, const struct message *message, struct error *err);
int message_send_value(int channel, enum message_type type, int64_t value, struct error *err);
int message_receive(int channel, struct message *out, struct error *err);

/* Adds a descriptor to a message that is to be sent. */
int message_attach(struct message *message, int fd, struct error *err);

/* For a step that needs the rights of a new user namespace. Uses errno, and names the fix. */
int fail_in_namespace(struct error *err, const char *step);
