/*
 * The supervisor's hold on a broker: it plans the task's network, starts the broker process at
 * the first connection, and answers the short table of things that the process may ask.
 * Nothing here links OpenSSL. The broker dies with this process.
 */
#pragma once

#include <event2/event.h>

#include "base/process.h"
#include "base/secret.h"
#include "injector/sandbox/sandbox.h"
#include "keystore/terms/binding.h"
#include "keystore/terms/request.h"

struct credential {
	const char *name;
	const char *token; /* what the task holds; NULL for a raw secret, which is only masked */
	const struct secret *value;
	int64_t version;
	struct binding binding;
};

/* It, and all that it points to, outlives the broker. */
struct broker_plan {
	const char *task;
	const char *agent;
	/* Gives allow_host (with groups expanded), ask_hosts, model and soft_cap. */
	const struct policy *policy;
	const struct credential *credentials;
	size_t credential_count;
	const struct secret *authority; /* from broker_make_authority() */
	const struct secret *prices;    /* filled in when the process starts */
};

/* What the sandbox needs so that unmodified clients reach and trust the broker. */
struct broker_network {
	struct listener *listeners;
	size_t listener_count;
	struct sandbox_file *files; /* /etc/hosts, /etc/resolv.conf, trust bundles */
	size_t file_count;
	struct strings environment;
};

/* Adds a file with a copy of the bytes. */
static inline void network_add_file(struct broker_network *network, const char *path,
				    const void *bytes, size_t len, struct arena *arena)
{
	*ARENA_PUSH(arena, network->files, network->file_count) =
		(struct sandbox_file){path, arena_copy(arena, bytes, len), len};
}

struct refusal {
	struct request_summary request;
	const char *reason; /* one word: "host", "route", "credential", "cap"... */
	bool routine;       /* an agent's telemetry, which the closing summary leaves out */
};

/*
 * Messages are handled in batches: begin(), any number of the next four, then commit(). No
 * answer reaches the broker before commit() has succeeded; if any step fails, every admission of
 * the batch is answered VERDICT_UNAVAILABLE. All text in them is untrusted.
 */
struct broker_handlers {
	void *context;
	int (*begin)(void *context, struct error *err);
	/* May update the credential's value and version; the broker gets them with the answer. */
	int (*admit)(void *context, const struct admission *admission, struct decision *out,
		     struct error *err);
	int (*settle)(void *context, const struct settlement *settlement, struct error *err);
	/* For a reservation whose batch was not known to commit. It may not be open. */
	void (*settle_later)(void *context, const struct settlement *settlement);
	int (*refused)(void *context, const struct refusal *refusal, struct error *err);
	/* Asked again, several times a second, while the answer is pending. */
	int (*ask)(void *context, const struct question *question, struct answer *out,
		   struct error *err);
	int (*commit)(void *context, int result, struct error *err);

	/* The process exists, and gets its keys only if this succeeds. Gives the owner's prices, or
	 * NULL. */
	int (*started)(void *context, struct process_id process, struct secret **prices,
		       struct error *err);
	/* It could not start, broke the protocol or died. The task must end. */
	void (*failed)(void *context, const struct error *cause);
};

/* Makes an agent's certificate authority, to be stored sealed. */
int broker_make_authority(const char *agent, struct secret **out, struct error *err);

int broker_plan_network(const struct broker_plan *plan, struct arena *arena,
			struct broker_network *out, struct error *err);

struct broker;

/* Watches the listeners, whose descriptors are in the network's order and stay the caller's. */
int broker_open(struct event_base *events, const struct broker_plan *plan,
		const struct broker_network *network, const int *listener_fds,
		const struct broker_handlers *handlers, struct broker **out, struct error *err);

/* Starts the process now. It gets its keys, and begins to serve, at the first connection. */
void broker_load_early(struct broker *broker);
bool broker_was_needed(const struct broker *broker);

/*
 * After the task has ended: runs the event loop until what it sent to relayed hosts has left, and
 * replies that are under way have given their usage; each for at most timeout milliseconds.
 * Returns whether all has left.
 */
bool broker_drain(struct broker *broker, int64_t timeout);

/* Calls no handler from here on. The kernel takes the process down while the caller goes on. */
void broker_kill(struct broker *broker);

/* Kills the process and waits for it. */
void broker_free(struct broker *broker);
DEFINE_CLEANUP(broker)
