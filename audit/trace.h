/* What an agent, a task or a secret touched, worked out from the log. */
#pragma once

#include "audit/reader.h"

/*
 * The origin names a task, a secret (perhaps with an agent) or an agent. *out is an array with an
 * object for each task that is reached, in the order of reaching:
 *
 *	link     "origin", "sub-task" or "directory"
 *	from     the task that led here, and for a directory link, directory
 *	task, agent, program, machine, workspace, writable, started, ended, reason, spent_usd
 *	secrets  {NAME: "raw" or "brokered"}
 *	hosts    {HOST: requests}
 *	refused  a count
 *
 * Fails with EBADMSG at an altered event.
 */
int audit_trace(const struct audit_chain *chain, const struct audit_filter *origin, json_t **out,
		struct error *err);

/* Adds amount to the object's member, which starts at 0. */
void audit_tally(json_t *counts, const char *key, json_int_t amount);
