#include "base/text.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "vault/support/at_provider.h"
#include "vault/support/incident.h"

#define FIRST_PATIENCE (SECOND / 2)

struct options {
	struct subject subject;
	bool at_provider;
	bool yes;
};

static const struct option_spec revoke_options[] = {
	{"at-provider", OPTION_FLAG, offsetof(struct options, at_provider), NULL,
	 "Then kill the exposed keys at their providers, for good"},
	{"yes", OPTION_FLAG, offsetof(struct options, yes), NULL, "Do that without asking"},
	{0},
};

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

static int revoke_exposed_keys(const struct incident *incident, bool confirmed, struct error *err)
{
	struct held_secret *keys = NULL;
	size_t count = 0;

	for (size_t i = 0; i < incident->secret_count; i++)
		if (incident_condemns(incident, &incident->secrets[i]))
			*ARENA_PUSH(incident->arena, keys, count) = (struct held_secret){
				incident->secrets[i].agent, incident->secrets[i].name};
	return revoke_at_providers(incident->store, keys, count, confirmed, err);
}

static int run(const struct invocation *call, struct error *err)
{
	const struct options *options = call->options;
	struct incident incident = {.arena = call->arena};
	AUTO(store) *store = NULL;

	TRY(subject_of(call, &incident.subject, err));
	if (incident.subject.secret)
		incident.subject.agent = invocation_agent(call);
	TRY(require_outside_task(err));
	TRY(store_connect(&store, err));
	incident.store = store;

	int result = revoke_at_once(&incident, err);
	bool misnamed = store_master_key(store) && (result == -ENOENT || result == -EINVAL);
	if (result < 0 && !misnamed)
		result = kill_then_revoke(&incident, err);
	TRY(result);
	incident_await(&incident);
	result = incident_report(&incident, call->json, err);
	if (options->at_provider)
		TRY(revoke_exposed_keys(&incident, options->yes, err));
	return result;
}

const struct command command_revoke = {
	.name = "revoke",
	.summary = "Kill an agent's tasks, one task, or a secret's holders, and keep them out",
	.details = "Nothing is destroyed. Secrets that the tasks held raw are withheld until\n"
		   "`vault rotate NAME` (or with --keep, to clear one unchanged).",
	.example = "vault revoke --agent coder",
	.takes_agent = true,
	.takes_json = true,
	.groups = {{subject_options, 0}, {revoke_options, 0}},
	.options_size = sizeof(struct options),
	.run = run,
};
