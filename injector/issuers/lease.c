/*
 * Each minted key has a note from before it is asked for until it is revoked or has expired, so
 * that a later run can finish what a crash left.
 */
#include "injector/issuers/lease.h"

#include <sys/param.h>

#include "base/text.h"
#include "injector/issuers/account.h"
#include "injector/issuers/journal.h"
#include "injector/issuers/shell.h"
#include "keystore/notes.h"
#include "keystore/tasks.h"

#define LEASE_PREFIX "lease/"
#define COMMAND_TIMEOUT MINUTE
#define TURN_LENGTH (3 * MINUTE)
#define RENEWAL_RETRY (15 * SECOND)
#define RELEASE_RETRY (5 * MINUTE)
/* For a key whose reply never came: no provider's lasts longer. */
#define LONGEST_LIFETIME DAY

static int64_t number_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* In one transaction. A new token for the same grant does not undo a revocation. */
static int replace_admin(const struct account *account, const char *text, struct error *err)
{
	AUTO(secret) *value = secret_from(text, strlen(text));
	const char *agent = account->admin_agent, *name = account->admin.name;
	struct entry admin;

	TRY(entry_get(account->store, agent, name, account->arena, &admin, err));
	if (admin.binding.from_command)
		return fail(err, ENOTSUP,
			    "the provider replaced the refresh token, which --from-command cannot "
			    "keep; sign in again and store %s itself",
			    name);
	TRY(entry_rotate(account->store, agent, name, value, err));
	return admin.withheld ? entry_withhold(account->store, agent, name, true, err) : 0;
}

/* A refresh token may work only once, so one process at a time uses it and stores the next. */
static int ask_for_key(struct account *account, json_t *record, json_t **answer, struct error *err)
{
	AUTO(turn) turn = {0};

	if (equal(account->issuer, "oauth"))
		TRY(turn_take(account->store, &account->admin, MINUTE, TURN_LENGTH, account->arena,
			      &turn, err));
	int result = account_step(account, "mint", record, answer, err);
	const char *replacement = json_text_at(*answer, "admin");
	if (replacement) {
		TRY(store_begin(account->store, SQL_WRITE_SYNCED, err));
		TRY(store_end(account->store, replace_admin(account, replacement, err), err));
	}
	return result;
}

static json_t *new_record(const struct lease *lease, const char *label, int64_t now)
{
	return json_pack("{s:s, s:s, s:s, s:o, s:s, s:I, s:I}", "agent", lease->agent, "task",
			 lease->task, "name", lease->name, "binding",
			 options_to_json(binding_options, lease->binding), "label", label, "cap",
			 (json_int_t)lease->cap, "expires", (json_int_t)now + LONGEST_LIFETIME);
}

static int mint(struct store *store, struct lease *lease, struct secret **out, struct error *err)
{
	AUTO(arena) arena = {0};
	struct account account = {
		store,       &arena,         lease->agent,    lease->name,
		lease->task, lease->binding, lease->writable, lease->binding->mint};
	const char *label = account_new_label(&account);
	const char *note = arena_printf(&arena, LEASE_PREFIX "%s", label);
	int64_t now = clock_now();
	json_auto_t *record = new_record(lease, label, now), *answer = NULL;

	TRY(account_open(&account, err));
	TRY(journal_put(store, note, record, err));
	TRY(ask_for_key(&account, record, &answer, err));
	const char *value = json_text_at(answer, "value") ?: "";
	int64_t lifetime = number_at(answer, "lifetime");
	json_object_del(answer, "admin");
	json_object_update(record, answer);
	json_object_set_new(record, "expires", json_integer(clock_now() + lifetime));
	TRY(journal_put(store, note, record, err));
	/* Early enough for several more tries. */
	lease->renew_at = now + lifetime * 3 / 4;
	*out = secret_from(value, strlen(value));
	return 0;
}

static int fetch(struct store *store, const struct lease *lease, struct secret **out,
		 struct error *err)
{
	AUTO(arena) arena = {0};
	struct task task;

	TRY(task_get(store, lease->task, &arena, &task, err));
	const struct shell_command command = {
		.text = lease->binding->from_command,
		.stored = true,
		.untrusted = lease->writable,
		.quiet = task.parent, /* a sub-task's standard error leads into its parent */
		.timeout = COMMAND_TIMEOUT,
	};
	return shell_value(store, &command, out, err);
}

int lease_obtain(struct store *store, struct lease *lease, struct secret **out, struct error *err)
{
	AUTO(secret) *value = NULL;
	int result = lease->binding->mint ? mint(store, lease, &value, err)
					  : fetch(store, lease, &value, err);

	if (result < 0 || binding_check_value(lease->binding, value, err) < 0) {
		lease->renew_at = clock_now() + RENEWAL_RETRY;
		return fail_within(err, "cannot get a value for %s", lease->name);
	}
	*out = TAKE(value);
	return 0;
}

static int revoke_minted(struct store *store, json_t *record, struct arena *arena,
			 struct error *err)
{
	struct binding binding = {0};

	TRY(options_from_json(binding_options, &binding, json_object_get(record, "binding"), arena,
			      err));
	struct account account = {.store = store,
				  .arena = arena,
				  .agent = json_text_at(record, "agent"),
				  .name = json_text_at(record, "name"),
				  .task = json_text_at(record, "task"),
				  .binding = &binding,
				  .issuer = binding.mint};
	AUTO_FREE char *workspace = getcwd(NULL, 0);
	struct strings untrusted = strings_split(arena, workspace ?: "", "");

	account.untrusted = &untrusted;
	TRY(account_open(&account, err));
	const char *step = json_text_at(record, "value") ? "release" : "discard";
	int result = account_step(&account, step, record, NULL, err);
	return result == -ENOTSUP ? 0 : result;
}

/* Returns 1 if it is this process's to revoke. Others then leave it alone for a while. */
static int claim(struct store *store, const char *note, struct arena *arena, json_t **record,
		 struct error *err)
{
	struct task task = {0};

	TRY(journal_get(store, note, record, err));
	if (!*record || number_at(*record, "retry_at") > clock_now())
		return 0;
	if (number_at(*record, "expires") <= clock_now())
		return journal_put(store, note, NULL, err);
	int result = task_get(store, json_text_at(*record, "task"), arena, &task, err);
	if (result != -ENOENT && (result < 0 || !task.ended))
		return MIN(result, 0);
	json_object_set_new(*record, "retry_at", json_integer(clock_now() + RELEASE_RETRY));
	TRY(journal_put(store, note, *record, err));
	return 1;
}

static int release(struct store *store, const char *note, struct error *err)
{
	AUTO(arena) arena = {0};
	json_auto_t *record = NULL;

	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	int claimed = store_end(store, claim(store, note, &arena, &record, err), err);
	if (claimed <= 0)
		return claimed;
	if (revoke_minted(store, record, &arena, err) < 0)
		return fail_within(err,
				   "the %s of task %s is not yet revoked, so a later run will try",
				   json_text_at(record, "name"), json_text_at(record, "task"));
	return journal_put(store, note, NULL, err);
}

void leases_release(struct store *store)
{
	AUTO(arena) arena = {0};
	struct strings notes = {0};
	struct error err;

	/* A store that cannot be read has had its own message. */
	if (note_list(store, NULL, LEASE_PREFIX, &arena, &notes, &err) < 0)
		return;
	FOR_EACH_STRING (note, &notes)
		if (release(store, note, &err) < 0)
			notice("%s", err.message);
}
