#include "base/text.h"
#include "keystore/custody/slot_keys.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/support/backup_file.h"

static int run(const struct invocation *call, struct error *err)
{
	AUTO(store) *store = NULL;
	struct slot *slots = NULL;
	size_t count = 0;
	bool travels = false;

	TRY(store_open(&store, err));
	TRY(slot_list(store, call->arena, &slots, &count, err));
	for (size_t i = 0; i < count; i++)
		travels |= equal(slots[i].kind, PASSPHRASE_SLOT) ||
			   equal(slots[i].kind, RECOVERY_SLOT);
	TRY(backup_file_write(store, call->operands.items[0], err));
	notice("backed up to %s%s", call->operands.items[0],
	       travels ? ""
		       : "; only this machine's key file or keyring opens it, so consider `vault "
			 "slot add --recovery` and a new backup");
	return 0;
}

const struct command command_backup = {
	.name = "backup",
	.operands = "FILE",
	.summary = "Write the whole store to one encrypted file",
	.details = "Any key slot that the store has now opens it. Tasks can go on running.",
	.example = "vault backup ~/vault.backup",
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
