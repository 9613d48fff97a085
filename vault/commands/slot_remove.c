#include "base/text.h"
#include "keystore/custody/slot_keys.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"

static int run(const struct invocation *call, struct error *err)
{
	const char *id = call->operands.items[0];
	AUTO(store) *store = NULL;
	struct slot *slots = NULL;
	const struct slot *removed = NULL;
	size_t count = 0, usable = 0;

	TRY(store_open(&store, err));
	TRY(slot_list(store, call->arena, &slots, &count, err));
	for (size_t i = 0; i < count; i++)
		if (equal(slots[i].id, id))
			removed = &slots[i];
		else
			usable += !equal(slots[i].kind, INVITATION_SLOT);
	if (!usable)
		return fail(err, EPERM,
			    "that is the last key slot; `vault slot add` another first");
	TRY(slot_remove(store, id, err));
	if (removed && equal(removed->kind, KEYRING_SLOT) && keyring_forget(removed, err) < 0)
		notice("its item, now useless, could not be removed from a keyring here");
	notice("removed the slot %s; if its key was lost or stolen, run `vault rekey` too", id);
	return 0;
}

const struct command command_slot_remove = {
	.name = "slot remove",
	.operands = "ID",
	.summary = "Remove a way to open the store, unless it is the last",
	.example = "vault slot remove 3f9a1c07",
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
