/* One ssh-agent, holding one key that it uses only to sign in to known hosts. */
#pragma once

#include "injector/broker/broker.h"
#include "injector/ssh/known_hosts.h"

struct ssh_agent {
	const struct credential *credential;
	struct known_keys hosts; /* at least one */
	const char *directory;

	/* The rest starts zeroed. */
	pid_t pid;
	int64_t version; /* of the key that it holds */
	char socket_name[17];
};

/*
 * Gets the answer to a whole packet, within the session that the packet `binding` names unless
 * that is empty. First starts the agent, or replaces one that holds an older key.
 */
int ssh_agent_ask(struct ssh_agent *agent, const struct buffer *binding,
		  const struct buffer *request, struct buffer *answer, struct error *err);

void ssh_agent_stop(struct ssh_agent *agent);
