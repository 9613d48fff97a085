/*
 * Lets a task sign in with the secrets that have --auth ssh. Each key is held outside the sandbox
 * by an ssh-agent of its own, which signs only for the secret's hosts. The task's socket leads
 * here, and all it can do is to list public keys and ask for a signature.
 */
#pragma once

#include "injector/broker/broker.h"

struct ssh_handlers {
	void *context;
	/* Brings the credential's value and version up to date. */
	int (*refresh)(void *context, const char *name, struct error *err);
	/* Whether one signature may be made. If so, that is on record and the credential current.
	 */
	bool (*admit)(void *context, const struct request_summary *request);
};

struct ssh;

/*
 * Leaves *out NULL if no credential is for SSH. They outlive it. directory is a host directory,
 * made when needed, that no task can see.
 */
int ssh_plan(const struct credential *credentials, size_t count, const char *directory,
	     struct ssh **out, struct error *err);

/* What the sandbox needs: one listener, files and environment. */
const struct broker_network *ssh_network(const struct ssh *ssh);

/* The listener stays the caller's. No agent runs until the task asks for a key. */
void ssh_serve(struct ssh *ssh, struct event_base *events, int listener,
	       struct ssh_handlers handlers);

/* Ends the agents, as the end of this process also does. */
void ssh_free(struct ssh *ssh);
