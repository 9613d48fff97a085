#include <stdio.h>

#include "base/text.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/support/slot_choice.h"

/* Asked before any file is made or passphrase typed. */
static int require_no_store(struct error *err)
{
	AUTO(store) *store = NULL;
	int result = store_connect(&store, err);

	if (result >= 0)
		return fail(err, EEXIST,
			    "a store exists already; `vault slot add` gives it another key");
	return result == -ENOENT ? 0 : result;
}

static int make_default_slot(struct arena *arena, struct new_slot *out, struct error *err)
{
	struct slot_choice choice = {.key_file = key_file_given(arena)};

	if (choice.key_file)
		return slot_choice_make(&choice, arena, out, err);
	int result = keyring_make(arena, out, err);
	if (result >= 0)
		return 0;
	const char *obstacle = result == -EACCES ? "the keyring is locked" : "no keyring answers";
	if (!isatty(STDIN_FILENO))
		return fail(err, -result,
			    "%s, and there is no terminal for a passphrase; use "
			    "`vault init --key-file PATH`",
			    obstacle);
	notice("%s, so a passphrase will guard the store", obstacle);
	return slot_choice_make(&(struct slot_choice){.passphrase = true}, arena, out, err);
}

static int add_slots(struct store *store, const struct new_slot *first,
		     const struct new_slot *recovery, struct error *err)
{
	TRY(slot_add(store, &first->slot, first->key, err));
	return recovery->key ? slot_add(store, &recovery->slot, recovery->key, err) : 0;
}

static int run(const struct invocation *call, struct error *err)
{
	const struct slot_choice *choice = call->options;
	AUTO(new_slot) first = {0};
	AUTO(new_slot) recovery = {0};
	AUTO(store) *store = NULL;

	if (slot_choice_count(choice) > 1)
		return fail(err, EINVAL, "choose one kind of key; `vault slot add` adds others");
	TRY(require_outside_task(err));
	TRY(require_no_store(err));
	TRY(slot_choice_count(choice) ? slot_choice_make(choice, call->arena, &first, err)
				      : make_default_slot(call->arena, &first, err));
	/* Only where a person will see it, and no log will. */
	bool interactive = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
	const char *recovery_text = interactive ? recovery_make(call->arena, &recovery) : NULL;

	TRY(store_create(&store, err));
	TRY(store_end(store, add_slots(store, &first, &recovery, err), err));
	notice("made a store with a %s slot; next, `vault set NAME`", first.slot.kind);
	if (recovery_text)
		printf("\nThis recovery key also opens it. Write it down; it is not shown "
		       "again.\n\n"
		       "    %s\n\n",
		       recovery_text);
	return 0;
}

const struct command command_init = {
	.name = "init",
	.summary = "Create the store",
	.details = "Without a flag it uses the keyring if one answers, and else asks for a "
		   "passphrase.",
	.example = "vault init --key-file ~/.config/vault/key",
	.groups = {{slot_choice_options}},
	.options_size = sizeof(struct slot_choice),
	.run = run,
};
