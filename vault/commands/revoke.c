#include "base/text.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "vault/support/incident.h"

#define FIRST_PATIENCE (SECOND / 2)

static int revoke_at_once(struct incident *incident, struct error *err)
{
	TRY(unlock_by_slot(incident->store, false, err));
	sql_set_patience(store_db(incident->store), FIRST_PATIENCE);
	int result = incident_revoke(incident, err);
	sql_set_patience(store_db(incident->store), MINUTE);
	return result;
}

/* Neither a passphrase, a stuck writer nor a damaged row may keep the tasks alive. */
static int kill_then_revoke(struct incident *incident, struct error *err)
{
	struct error ignored;
	int result = 0;

	incident_kill_early(incident, &ignored);
	size_t killed = incident->killed_early.count;
	if (killed)
		notice("killed %zu task%s; the revocation is not recorded yet", killed,
		       killed == 1 ? "" : "s");
	if (!store_master_key(incident->store))
		result = unlock_by_slot(incident->store, true, err);
	if (result >= 0)
		result = incident_revoke(incident, err);
	return result < 0 ? fail_within(err, "not revoked, so new tasks can still start") : 0;
}

static int run(const struct invocation *call, struct error *err)
{
	struct incident incident = {.arena = call->arena};
	AUTO(store) *store = NULL;

	TRY(subject_of(call, &incident.subject, err));
	if (incident.subject.secret)
		incident.subject.agent = invocation_agent(call);
	TRY(store_connect(&store, err));
	incident.store = store;

	int result = revoke_at_once(&incident, err);
	bool misnamed = store_master_key(store) && (result == -ENOENT || result == -EINVAL);
	if (result < 0 && !misnamed)
		result = kill_then_revoke(&incident, err);
	TRY(result);
	incident_await(&incident);
	return incident_report(&incident, call->json, err);
}

const struct command command_revoke = {
	.name = "revoke",
	.summary = "Kill an agent's tasks, one task, or a secret's holders, and keep them out",
	.details = "Nothing is destroyed. Secrets that the tasks held raw are withheld until\n"
		   "`vault rotate NAME` (or with --keep, to clear one unchanged).",
	.example = "vault revoke --agent coder",
	.takes_agent = true,
	.takes_json = true,
	.groups = {{subject_options, 0}},
	.options_size = sizeof(struct subject),
	.run = run,
};
