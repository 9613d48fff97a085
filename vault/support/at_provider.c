#include "vault/support/at_provider.h"

#include "base/text.h"
#include "injector/issuers/rotation.h"
#include "keystore/custody/prompt.h"

struct target {
	const char *agent;
	struct entry entry;
	const struct provider *provider;
};

static int confirm(const struct target *targets, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++)
		notice("to be revoked at %s: %s of %s",
		       targets[i].provider ? targets[i].provider->name : "its provider",
		       targets[i].entry.name, targets[i].agent);
	if (prompt_confirm("This cannot be undone. Go on? [y/N] ", err) <= 0)
		return fail(err, ECANCELED,
			    "nothing was revoked at a provider; answer yes, or add --yes");
	return 0;
}

static bool revoke_one(struct store *store, const struct target *target)
{
	const struct provider *provider = target->provider;
	struct error err;

	if (rotation_revoke(store, target->agent, &target->entry, &err) == 0) {
		notice("%s is revoked at %s", target->entry.name, provider->name);
		return true;
	}
	notice("%s still works: %s; revoke it %s%s", target->entry.name, err.message,
	       provider ? "at " : "where it was issued", provider ? provider->console : "");
	return false;
}

int revoke_at_providers(struct store *store, const struct held_secret *secrets, size_t count,
			bool confirmed, struct error *err)
{
	AUTO(arena) arena = {0};
	struct target *targets = arena_alloc(&arena, count, sizeof *targets);
	size_t found = 0, left = 0;

	for (size_t i = 0; i < count; i++) {
		struct target *target = &targets[found];
		target->agent = secrets[i].agent;
		TRY(entry_get(store, target->agent, secrets[i].name, &arena, &target->entry, err));
		TRY(rotation_provider(store, target->agent, &target->entry, &target->provider,
				      err));
		/* What was minted for a task is revoked when that task ends. */
		found += !target->entry.binding.mint;
	}
	if (found && !confirmed)
		TRY(confirm(targets, found, err));
	for (size_t i = 0; i < found; i++)
		left += !revoke_one(store, &targets[i]);
	if (left)
		return fail(err, EREMOTEIO, "%zu of %zu could not be revoked at a provider", left,
			    found);
	return 0;
}
