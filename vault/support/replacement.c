#include "vault/support/replacement.h"

#include <sodium.h>

#include "base/text.h"
#include "injector/issuers/journal.h"
#include "injector/issuers/rotation.h"
#include "injector/issuers/shell.h"
#include "keystore/tasks.h"
#include "keystore/terms/recognise.h"
#include "vault/support/values.h"

#define USUAL_GRACE (5 * SECOND)
#define COMMAND_TIMEOUT (5 * MINUTE)
#define TURN_LENGTH (30 * MINUTE)
enum { RANDOM_DIGITS = 64 };

struct holders {
	size_t brokered;
	struct strings raw; /* the tasks that were given another value than the current one */
};

static int find_holders(const struct replacement *replacement, struct holders *out,
			struct error *err)
{
	const struct entry *entry = &replacement->entry;
	struct task *tasks = NULL;
	size_t count = 0;

	TRY(tasks_reap(replacement->store, err));
	TRY(task_list(replacement->store, NULL, true, replacement->arena, &tasks, &count, err));
	for (const struct task *task = tasks; task < tasks + count; task++)
		for (size_t i = 0; i < task->grant_count; i++) {
			const struct grant *grant = &task->grants[i];
			if (!equal(grant->entry_id, entry->id))
				continue;
			out->brokered += !grant->raw;
			if (grant->raw && grant->version != entry->version &&
			    grant->version != entry->first_version)
				strings_add(replacement->arena, &out->raw, task->id);
		}
	return 0;
}

static int report(struct replacement *replacement, const char *more, struct error *err)
{
	struct entry *entry = &replacement->entry;
	struct holders holders = {0};

	TRY(entry_get(replacement->store, replacement->agent, entry->name, replacement->arena,
		      entry, err));
	notice("%s is now at version %lld%s", entry->name, (long long)entry->version, more);
	if (entry->withheld)
		notice("that value was revoked or exposed, so it is withheld; store a new one, or "
		       "`vault rotate %s --keep`",
		       entry->name);
	TRY(find_holders(replacement, &holders, err));
	FOR_EACH_STRING (task, &holders.raw)
		notice("task %s holds an old value raw; restart it, or `vault revoke --task %s`",
		       task, task);
	return 0;
}

static int require_stored_value(const struct entry *entry, struct error *err)
{
	if (binding_is_dynamic(&entry->binding))
		return fail(err, ENOTSUP, "%s has no stored value; change it at its source",
			    entry->name);
	return 0;
}

/* The new value inherits the binding, so a key pasted in the wrong place would be sent there. */
static int require_same_kind(const struct entry *entry, const char *value, struct error *err)
{
	const struct provider *bound = recognise_hosts(&entry->binding.hosts);
	const struct provider *owner = provider_of_value(value);

	if (!entry->binding.admin && provider_key_is_admin("", value))
		return fail(err, EPERM,
			    "that is an administrative key, and tasks can use %s; "
			    "`vault set` it under a name of its own",
			    entry->name);
	if (owner && (entry->binding.plain || (bound && bound != owner)))
		return fail(err, EPERM,
			    "that is a key for %s, and %s is not; `vault set` it under a "
			    "name of its own",
			    owner->name, entry->name);
	return 0;
}

static int read_current(const struct replacement *replacement, struct secret **out,
			struct error *err)
{
	int64_t version = 0;
	return entry_value(replacement->store, replacement->agent, replacement->entry.name, out,
			   &version, err);
}

static int store_value(struct replacement *replacement, struct secret **value, struct error *err)
{
	const struct entry *entry = &replacement->entry;
	AUTO(secret) *current = NULL;

	TRY(require_same_kind(entry, (const char *)(*value)->bytes, err));
	TRY(value_prepare(&entry->binding, value, err));
	TRY(read_current(replacement, &current, err));
	/* Or an exposed value would count as a fresh one. */
	if (current->len == (*value)->len &&
	    sodium_memcmp(current->bytes, (*value)->bytes, current->len) == 0)
		return fail(err, EEXIST, "%s has that value already; --keep goes on using it",
			    entry->name);
	TRY(entry_rotate(replacement->store, replacement->agent, entry->name, *value, err));
	value_warn_if_short(entry->name, &entry->binding, (*value)->len);
	return report(replacement, "", err);
}

int replace_by_hand(struct replacement *replacement, struct error *err)
{
	AUTO(secret) *value = NULL;

	TRY(require_stored_value(&replacement->entry, err));
	TRY(value_read(replacement->entry.name, &value, err));
	return store_value(replacement, &value, err);
}

static int replace_by_random(struct replacement *replacement, struct error *err)
{
	const struct provider *provider = recognise_hosts(&replacement->entry.binding.hosts);
	AUTO(secret) *value = secret_new(RANDOM_DIGITS);

	if (provider)
		return fail(err, EINVAL,
			    "only %s can make its keys; paste one, or try --at-provider",
			    provider->name);
	random_hex((char *)value->bytes, value->len + 1);
	return store_value(replacement, &value, err);
}

static int replace_by_command(struct replacement *replacement, const char *text, bool stored,
			      struct error *err)
{
	const struct audit_event event = {.kind = "secret.offer",
					  .agent = replacement->agent,
					  .secret = replacement->entry.name};
	AUTO(secret) *old = NULL;
	AUTO(secret) *value = NULL;

	TRY(read_current(replacement, &old, err));
	TRY(store_record(replacement->store, &event, err));
	const struct shell_command command = {
		.text = text, .stored = stored, .old_value = old, .timeout = COMMAND_TIMEOUT};
	if (shell_value(replacement->store, &command, &value, err) < 0)
		return fail_within(err, "%s is unchanged", replacement->entry.name);
	return store_value(replacement, &value, err);
}

static int replace_at_provider(struct replacement *replacement, struct error *err)
{
	const struct entry *entry = &replacement->entry;
	struct holders holders = {0};

	TRY(find_holders(replacement, &holders, err));
	/* A request that was admitted with the old key may still be on its way. */
	int64_t grace = amount_or(replacement->grace, holders.brokered ? USUAL_GRACE : 0);
	if (rotation_run(replacement->store, replacement->agent, entry, grace, err) == 0)
		return report(replacement, ", and the old key is revoked", err);

	const struct error cause = *err;
	bool unfinished = rotation_is_unfinished(replacement->store, entry, err) != 0;
	return fail(err, cause.code, "%s is not %srotated: %s%s", entry->name,
		    unfinished ? "fully " : "", cause.message,
		    unfinished ? "; run this again to finish" : "");
}

int replace_with(struct replacement *replacement, const char *how, bool stored, struct error *err)
{
	AUTO(turn) turn = {0};

	TRY(require_stored_value(&replacement->entry, err));
	TRY(turn_take(replacement->store, &replacement->entry, 0, TURN_LENGTH, replacement->arena,
		      &turn, err));
	if (equal(how, BY_PROVIDER))
		return replace_at_provider(replacement, err);
	if (equal(how, BY_RANDOM))
		return replace_by_random(replacement, err);
	return replace_by_command(replacement, how, stored, err);
}

static int roll_back(const struct replacement *replacement, struct error *err)
{
	TRY(entry_roll_back(replacement->store, replacement->agent, replacement->entry.name, err));
	return rotation_require_alive(replacement->store, replacement->agent, &replacement->entry,
				      err);
}

int replace_by_previous(struct replacement *replacement, struct error *err)
{
	TRY(store_begin(replacement->store, SQL_WRITE_SYNCED, err));
	TRY(store_end(replacement->store, roll_back(replacement, err), err));
	return report(replacement, ", with the value that it had before", err);
}

int replace_by_same(struct replacement *replacement, struct error *err)
{
	const struct entry *entry = &replacement->entry;

	TRY(rotation_require_alive(replacement->store, replacement->agent, entry, err));
	if (entry->withheld)
		TRY(entry_withhold(replacement->store, replacement->agent, entry->name, false,
				   err));
	notice("%s keeps its value%s", entry->name,
	       entry->withheld ? ", and new tasks get it again" : "");
	return 0;
}
