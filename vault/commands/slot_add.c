#include <stdio.h>

#include "base/text.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/support/slot_choice.h"

struct add_options {
	struct slot_choice choice;
	bool recovery;
	bool request;
	const char *invite;
	const char *accept;
};

#define AT(field) offsetof(struct add_options, field)

static const struct option_spec own_options[] = {
	{"recovery", OPTION_FLAG, AT(recovery), NULL, "Print a new recovery key"},
	{"request", OPTION_FLAG, AT(request), NULL, "On a new machine: print its public key"},
	{"invite", OPTION_TEXT, AT(invite), "REQUEST", "Print an invitation for that machine"},
	{"accept", OPTION_TEXT, AT(accept), "INVITATION", "On the new machine: join the store"},
	{0},
};

static int add_slot(struct store *store, const struct new_slot *made, struct error *err)
{
	int result = slot_add(store, &made->slot, made->key, err);

	if (result == -EEXIST)
		return fail(err, EEXIST, "that key has a slot already: %s", made->slot.id);
	TRY(result);
	notice("added the %s slot %s", made->slot.kind, made->slot.id);
	return 0;
}

static int accept_invitation(const char *invitation, const struct new_slot *own,
			     struct arena *arena, struct error *err)
{
	AUTO(store) *store = NULL;
	AUTO(secret) *key = NULL;

	TRY(invitation_key(invitation, own->key, &key, err));
	TRY(store_connect(&store, err));
	const char *id = slot_id_of(arena, key);
	int result = slot_unlock(store, id, key, err);
	if (result == -ENOENT)
		return fail(err, ENOENT, "the invitation is used up, or is another store's");
	TRY(result);
	/* After a crash between the two steps, the machine's slot is there already. */
	if (add_slot(store, own, err) < 0 && err->code != EEXIST)
		return negative(err->code);
	return slot_remove(store, id, err);
}

static int enrol(const struct add_options *options, struct arena *arena, struct error *err)
{
	AUTO(new_slot) own = {0};

	if (!options->choice.key_file || (options->request && options->accept))
		return fail(err, EINVAL, "give --key-file PATH, with either --request or --accept");
	TRY(require_outside_task(err));
	TRY(slot_choice_make(&options->choice, arena, &own, err));
	if (options->accept)
		return accept_invitation(options->accept, &own, arena, err);
	notice("on a machine that opens the store, give this to `vault slot add --invite`");
	puts(invitation_request(own.key, arena));
	return 0;
}

static int run(const struct invocation *call, struct error *err)
{
	const struct add_options *options = call->options;
	AUTO(store) *store = NULL;
	AUTO(new_slot) made = {0};
	const char *text = NULL;

	if (slot_choice_count(&options->choice) + options->recovery + !!options->invite != 1)
		return fail(
			err, EINVAL,
			"give one of --keyring, --passphrase, --key-file, --recovery, --invite");
	if (options->request || options->accept)
		return enrol(options, call->arena, err);
	TRY(store_open(&store, err));
	if (options->recovery)
		text = recovery_make(call->arena, &made);
	else if (options->invite)
		TRY(invitation_make(options->invite, call->arena, &made, &text, err));
	else
		TRY(slot_choice_make(&options->choice, call->arena, &made, err));
	TRY(add_slot(store, &made, err));
	if (!text)
		return 0;
	notice(options->recovery ? "write this down; it is not shown again"
				 : "on the new machine, give this to `vault slot add --key-file "
				   "PATH --accept`");
	puts(text);
	return 0;
}

const struct command command_slot_add = {
	.name = "slot add",
	.summary = "Add a way to open the store",
	.details = "A new machine joins in three steps, none of which shows a secret: --key-file "
		   "PATH\n"
		   "--request there, --invite here, and --key-file PATH --accept there.",
	.example = "vault slot add --recovery",
	.groups = {{slot_choice_options, AT(choice)}, {own_options}},
	.options_size = sizeof(struct add_options),
	.run = run,
};
