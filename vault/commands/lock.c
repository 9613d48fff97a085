#include "base/text.h"
#include "keystore/custody/cache.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"

static int run(const struct invocation *call UNUSED, struct error *err)
{
	AUTO(store) *store = NULL;

	TRY(require_outside_task(err));
	TRY(store_connect(&store, err));
	cache_drop(store);
	notice(unlock_by_slot(store, false, err) < 0
		       ? "locked; running tasks carry on"
		       : "a key file or the keyring still opens the store; see `vault slot list`");
	return 0;
}

const struct command command_lock = {
	.name = "lock",
	.summary = "Undo `vault unlock`",
	.example = "vault lock",
	.run = run,
};
